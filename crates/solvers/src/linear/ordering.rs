//! Approximate minimum-fill elimination, which finds the order and the fill together.

use std::ops::Range;

use crate::buffers::{bucket, refill, span};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Node {
    /// How many tiles the node stands for.
    tiles: u32,
    /// The tiles of its remaining neighbours.
    degree: u32,
    /// Its neighbours in the arena, eliminated ones among them.
    start: usize,
    len: usize,
    capacity: usize,
    /// How many nodes had been eliminated when it last lost a neighbour.
    clique: usize,
    waiting: bool,
    eliminated: bool,
}

/// The graph of a structurally symmetric matrix, whose nodes are runs of tiles.
#[derive(Default)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    pub(super) edges: Vec<(u32, u32)>,
    arena: Vec<u32>,
    marks: Vec<usize>,
    stamp: usize,
    queue: Queue,
    /// Whether the nodes are eliminated in the order that they were added.
    is_ordered: bool,
    /// Whether the nodes of each subtree are to be consecutive, however short the columns are.
    pub is_gathered: bool,
    /// The nodes in elimination order.
    pub(super) order: Vec<u32>,
    /// The neighbours that each had when it was eliminated.
    pub(super) fill: Vec<u32>,
    pub(super) fill_start: Vec<u32>,
    /// The indices of `order`, rearranged in a way that changes no fill.
    pub(super) steps: Vec<u32>,
}

impl Graph {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.edges.clear();
        self.is_ordered = false;
    }

    /// Asks for the nodes to be eliminated in the order that they were added.
    pub fn keep_order(&mut self) {
        self.is_ordered = true;
    }

    /// Adds a node. One that is `waiting` has a zero diagonal until a neighbour is eliminated.
    pub fn add_node(&mut self, tiles: u32, waiting: bool) -> u32 {
        self.nodes.push(Node { tiles, waiting, ..Node::default() });
        self.nodes.len() as u32 - 1
    }

    /// Joins two nodes. Repeats and loops are ignored.
    pub fn connect(&mut self, a: u32, b: u32) {
        if a != b && self.edges.last() != Some(&(a, b)) {
            self.edges.push((a, b));
        }
    }

    pub(super) fn tiles(&self, node: u32) -> u32 {
        self.nodes[node as usize].tiles
    }

    /// Eliminates every node, least fill first. Ties go to the node that has waited longest, so
    /// the branches of a tree alternate and the processor can overlap their pivots.
    pub(super) fn eliminate(&mut self) {
        self.list_neighbours();
        self.order.clear();
        self.fill.clear();
        refill(&mut self.fill_start, 1, 0);
        self.queue.reset(self.nodes.len());
        (0..self.nodes.len()).for_each(|node| self.enqueue(node as u32, 0));
        while let Some(node) = self.queue.pop() {
            self.eliminate_node(node);
        }
        self.steps.clear();
        self.steps.extend(0..self.nodes.len() as u32);
        // Where columns are long, finding them in the cache matters more than overlapping pivots.
        if self.is_gathered || self.fill.len() > 4 * self.nodes.len() {
            self.gather_subtrees();
        }
    }

    /// Puts the steps in a postorder of the elimination tree.
    fn gather_subtrees(&mut self) {
        let count = self.nodes.len();
        (0..count).for_each(|step| self.marks[self.order[step] as usize] = step);
        // The arena is free by now. It holds each step's parent, then the size of its subtree.
        refill(&mut self.arena, 2 * count + 2, 1);
        let (parents, sizes) = self.arena.split_at_mut(count + 1);
        for step in 0..count {
            let later = self.fill[span(&self.fill_start, step)].iter();
            let parent = later.map(|&node| self.marks[node as usize]).min().unwrap_or(count);
            parents[step] = parent as u32;
            sizes[parent] += sizes[step];
        }
        // Once a step is placed, its size gives way to the end of the room left for its children.
        sizes[count] = count as u32;
        for step in (0..count).rev() {
            let parent = parents[step] as usize;
            let place = sizes[parent] - 1;
            sizes[parent] -= std::mem::replace(&mut sizes[step], place);
            self.steps[place as usize] = step as u32;
        }
    }

    fn list_neighbours(&mut self) {
        let both_ways = self.edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        bucket(self.nodes.len(), both_ways, &mut self.fill_start, &mut self.arena);
        refill(&mut self.marks, self.nodes.len(), 0);
        for index in 0..self.nodes.len() {
            let listed = span(&self.fill_start, index);
            let (start, capacity, mut len, mut degree) = (listed.start, listed.len(), 0, 0);
            for at in listed {
                let other = self.arena[at];
                if std::mem::replace(&mut self.marks[other as usize], index + 1) != index + 1 {
                    self.arena[start + len] = other;
                    len += 1;
                    degree += self.tiles(other);
                }
            }
            self.nodes[index] = Node { start, len, capacity, degree, ..self.nodes[index] };
        }
        self.stamp = self.nodes.len();
    }

    /// Queues a node by the root of the fill that it would make, given that `joined` tiles of its
    /// neighbours are known to be a clique already.
    fn enqueue(&mut self, index: u32, joined: u32) {
        if self.is_ordered {
            return self.queue.place(index, index);
        }
        let node = &self.nodes[index as usize];
        let (degree, joined) = (f64::from(node.degree), f64::from(joined));
        let fill = (degree * degree - joined * joined).sqrt() + 0.999;
        self.queue.place(index, if node.waiting && node.degree > 0 { NONE } else { fill as u32 });
    }

    /// Removes a node and makes a clique of its neighbours.
    fn eliminate_node(&mut self, index: u32) {
        self.nodes[index as usize].eliminated = true;
        self.mark_neighbours(index);
        let Node { start, len, tiles, clique, .. } = self.nodes[index as usize];
        let in_last_clique = clique > 0 && clique == self.order.len();
        let last_len = if in_last_clique { span(&self.fill_start, clique - 1).len() } else { 0 };
        let clique = self.fill.len()..self.fill.len() + len;
        self.fill.extend_from_slice(&self.arena[start..start + len]);
        self.fill_start.push(self.fill.len() as u32);
        self.order.push(index);
        // A node whose only neighbours are the rest of the last clique adds no edge.
        if !(in_last_clique && len + 1 == last_len) {
            self.join(clique.clone());
        }
        let joined = self.nodes[index as usize].degree;
        for a in clique {
            let a = self.fill[a];
            let node = &mut self.nodes[a as usize];
            (node.degree, node.waiting, node.clique) =
                (node.degree - tiles, false, self.order.len());
            self.enqueue(a, joined - self.tiles(a));
        }
    }

    /// Adds the edges that a range of `fill` lacks among itself.
    fn join(&mut self, clique: Range<usize>) {
        // The longest list is never searched, which keeps a hub linear. Its new edges are found
        // from their other ends.
        let members = self.fill[clique.clone()].iter().copied();
        let Some(longest) = members.max_by_key(|&a| self.nodes[a as usize].len) else { return };
        for a in clique.clone() {
            let a = self.fill[a];
            if a == longest {
                continue;
            }
            self.mark_neighbours(a);
            for b in clique.clone() {
                let b = self.fill[b];
                if self.marks[b as usize] != self.stamp {
                    self.add_neighbour(a, b);
                    if b == longest {
                        self.add_neighbour(b, a);
                    }
                }
            }
        }
    }

    /// Stamps a node and its neighbours, and forgets those that are eliminated.
    fn mark_neighbours(&mut self, index: u32) {
        self.stamp += 1;
        self.marks[index as usize] = self.stamp;
        let Node { start, len, .. } = self.nodes[index as usize];
        let (list, mut kept) = (&mut self.arena[start..start + len], 0);
        for at in 0..len {
            let other = list[at];
            list[kept] = other;
            self.marks[other as usize] = self.stamp;
            kept += usize::from(!self.nodes[other as usize].eliminated);
        }
        self.nodes[index as usize].len = kept;
    }

    fn add_neighbour(&mut self, index: u32, other: u32) {
        let tiles = self.tiles(other);
        let node = &mut self.nodes[index as usize];
        if node.len == node.capacity {
            let start = self.arena.len();
            self.arena.extend_from_within(node.start..node.start + node.len);
            (node.start, node.capacity) = (start, 2 * node.len + 4);
            self.arena.resize(start + node.capacity, 0);
        }
        self.arena[node.start + node.len] = other;
        node.len += 1;
        node.degree += tiles;
    }
}

/// A first-in, first-out ring for each priority. The rings' heads follow the nodes in `links`.
#[derive(Default)]
struct Queue {
    /// The previous and next entry.
    links: Vec<[u32; 2]>,
    nodes: u32,
    lowest: u32,
}

impl Queue {
    fn reset(&mut self, nodes: usize) {
        self.links.clear();
        self.links.extend((0..2 * nodes as u32 + 1).map(|entry| [entry; 2]));
        (self.nodes, self.lowest) = (nodes as u32, 0);
    }

    fn unlink(&mut self, node: u32) {
        let [previous, next] = self.links[node as usize];
        self.links[previous as usize][1] = next;
        self.links[next as usize][0] = previous;
    }

    fn place(&mut self, node: u32, priority: u32) {
        self.unlink(node);
        let priority = if priority == NONE { self.nodes } else { priority.min(self.nodes - 1) };
        let head = self.nodes + priority;
        let last = std::mem::replace(&mut self.links[head as usize][0], node);
        self.links[last as usize][1] = node;
        self.links[node as usize] = [last, head];
        self.lowest = self.lowest.min(priority);
    }

    fn pop(&mut self) -> Option<u32> {
        while self.lowest <= self.nodes {
            let first = self.links[(self.nodes + self.lowest) as usize][1];
            if first < self.nodes {
                self.unlink(first);
                return Some(first);
            }
            self.lowest += 1;
        }
        None
    }
}
