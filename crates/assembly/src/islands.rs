//! Sets of bodies that no row connects to any other, found by union-find.

/// Splits bodies into islands, each of which can be solved alone. Reusing one allocates nothing.
#[derive(Debug, Default)]
pub struct Islands {
    /// A lower body of the same island, or the body itself.
    parents: Vec<u32>,
}

impl Clone for Islands {
    fn clone(&self) -> Self {
        Self { parents: self.parents.clone() }
    }

    /// Keeps this one's memory.
    fn clone_from(&mut self, other: &Self) {
        self.parents.clone_from(&other.parents);
    }
}

impl Islands {
    /// `bodies` bodies, each an island of its own.
    pub fn new(bodies: usize) -> Self {
        Self { parents: (0..bodies as u32).collect() }
    }

    /// Puts two bodies in one island. A body that does not exist connects nothing.
    #[inline]
    pub fn connect(&mut self, a: usize, b: usize) {
        if let (Some(a), Some(b)) = (self.island_of(a), self.island_of(b)) {
            self.parents[a.max(b)] = a.min(b) as u32;
        }
    }

    /// The lowest body in this body's island, which names the island.
    #[inline]
    pub fn island_of(&mut self, mut body: usize) -> Option<usize> {
        loop {
            let parent = *self.parents.get(body)? as usize;
            if parent == body {
                return Some(body);
            }
            // Halving the path keeps later searches short.
            self.parents[body] = self.parents[parent];
            body = self.parents[body] as usize;
        }
    }
}
