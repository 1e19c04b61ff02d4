//! The links and joints of a `<robot>`, checked to form a tree and put in its order.

use std::collections::HashMap;

use super::joint::Joint;
use crate::text::quoted;
use crate::xml::Element;
use crate::{ErrorKind, Result, Warning};

const MAX_LINKS: usize = 200_000;

/// A link with the joint that holds it. Only a root has neither joint nor parent.
pub(super) struct Link<'a> {
    pub element: Element<'a>,
    pub name: &'a str,
    pub parent: Option<usize>,
    pub joint: Option<Joint<'a>>,
    /// The link whose joint this one's mimics.
    pub leader: Option<usize>,
}

/// The links, depth first from each root, with siblings in the order of their joints.
pub(super) fn links<'a>(robot: Element<'a>, warnings: &mut Vec<Warning>) -> Result<Vec<Link<'a>>> {
    let mut links = Vec::new();
    let mut index_of = HashMap::new();
    for element in robot.children().filter(|child| child.tag() == "link") {
        let name = element.required("name")?;
        if index_of.insert(name, links.len()).is_some() {
            return Err(element.invalid("another link has the same name"));
        } else if links.len() == MAX_LINKS {
            let cause = format!("the robot is past the limit of {MAX_LINKS} links");
            return Err(element.error(ErrorKind::Limit, cause));
        }
        links.push(Link { element, name, parent: None, joint: None, leader: None });
    }
    if links.is_empty() {
        return Err(robot.invalid("it has no links"));
    }
    let children = connect(robot, &mut links, index_of, warnings)?;
    let mut links = in_tree_order(links, &children)?;
    for extra in links.iter().filter(|link| link.parent.is_none()).skip(1) {
        warnings.push(extra.element.warning("no joint leads to it, so it is a further root"));
    }
    find_leaders(&mut links, warnings)?;
    Ok(links)
}

/// Gives each link its joint and parent, and returns each link's children.
fn connect<'a>(
    robot: Element<'a>,
    links: &mut Vec<Link<'a>>,
    mut index_of: HashMap<&'a str, usize>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Vec<usize>>> {
    let mut children = vec![Vec::new(); links.len() + 1];
    for element in robot.children().filter(|child| child.tag() == "joint") {
        let joint = Joint::read(element, warnings)?;
        // Files for Gazebo and Drake may use the link "world" without declaring it.
        if joint.parent == "world" && !index_of.contains_key("world") {
            index_of.insert("world", links.len());
            links.push(Link { element, name: "world", parent: None, joint: None, leader: None });
        }
        let find = |name: &str| {
            let unknown = || element.invalid(format!("no link is named {}", quoted(name)));
            index_of.get(name).copied().ok_or_else(unknown)
        };
        let (parent, child) = (find(joint.parent)?, find(joint.child)?);
        if let Some(other) = &links[child].joint {
            return Err(element.invalid(format!(
                "link {} is already the child of joint {}, and URDF cannot describe a loop",
                quoted(joint.child),
                quoted(other.name)
            )));
        }
        children[parent].push(child);
        (links[child].parent, links[child].joint) = (Some(parent), Some(joint));
    }
    Ok(children)
}

fn in_tree_order<'a>(links: Vec<Link<'a>>, children: &[Vec<usize>]) -> Result<Vec<Link<'a>>> {
    let roots = (0..links.len()).rev().filter(|&index| links[index].parent.is_none());
    let mut pending: Vec<_> = roots.map(|root| (root, None)).collect();
    let mut unplaced: Vec<_> = links.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(unplaced.len());
    while let Some((index, parent)) = pending.pop() {
        pending.extend(children[index].iter().rev().map(|&child| (child, Some(ordered.len()))));
        ordered.extend(unplaced[index].take().map(|link| Link { parent, ..link }));
    }
    match unplaced.iter().flatten().next() {
        Some(link) => Err(link.element.invalid("its parents form a loop and reach no root")),
        None => Ok(ordered),
    }
}

fn find_leaders(links: &mut [Link], warnings: &mut Vec<Warning>) -> Result<()> {
    let mut link_of = HashMap::new();
    for (index, joint) in links.iter().enumerate().filter_map(|(i, l)| Some((i, l.joint.as_ref()?)))
    {
        if link_of.insert(joint.name, (index, joint.has_one_coordinate())).is_some() {
            return Err(joint.element.invalid("another joint has the same name"));
        }
    }
    for link in links {
        let Some((joint, mimic)) = link.joint.as_ref().and_then(|j| Some((j.element, j.mimic?)))
        else {
            continue;
        };
        let name = quoted(mimic.joint);
        match link_of.get(mimic.joint) {
            Some(&(leader, true)) => link.leader = Some(leader),
            Some(_) => warnings.push(joint.warning(format!(
                "it mimics {name}, which is neither a hinge nor a slide, so it moves by itself"
            ))),
            None => {
                return Err(joint.invalid(format!("it mimics {name}, but no joint has that name")));
            }
        }
    }
    Ok(())
}

/// Each link's joint coordinate: `free` of the joint, or what the joint that it mimics implies.
pub(super) fn coordinates(links: &[Link], free: impl Fn(&Joint) -> f64) -> Result<Vec<f64>> {
    let own = |link: &Link| link.leader.is_none().then(|| link.joint.as_ref().map_or(0.0, &free));
    let mut values: Vec<Option<f64>> = links.iter().map(own).collect();
    for start in 0..links.len() {
        let (mut followers, mut at) = (Vec::new(), start);
        while let (None, Some(leader), Some(joint)) =
            (values[at], links[at].leader, &links[at].joint)
        {
            if followers.len() == links.len() {
                return Err(joint.element.invalid("it mimics itself, directly or through others"));
            }
            followers.extend(joint.mimic.map(|mimic| (at, mimic)));
            at = leader;
        }
        for (follower, mimic) in followers.into_iter().rev() {
            values[follower] = values[at].map(|q| mimic.multiplier * q + mimic.offset);
            at = follower;
        }
    }
    Ok(values.into_iter().flatten().collect())
}
