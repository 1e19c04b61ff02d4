//! Built-in scenes, shared by the command line, the tests and the benchmarks.

mod contacts;
mod linkages;
mod parts;
mod ragdoll;

use linkwork_integration::{Error, Model, ModelBuilder};

/// Why [`build`] gave no model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// No scene has this name, or its number is out of range.
    #[error("there is no built-in scene named {0:?}")]
    UnknownScene(String),
    /// The model was refused.
    #[error(transparent)]
    Model(#[from] Error),
}

/// One line of the [`catalogue`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// What [`build`] takes.
    pub name: &'static str,
    /// What the scene holds, in one line.
    pub description: &'static str,
}

impl Entry {
    /// The scene's model.
    pub fn build(&self) -> Result<Model, BuildError> {
        build(self.name)
    }
}

/// The standard scenes. [`build`] also takes other numbers in their names.
pub fn catalogue() -> &'static [Entry] {
    const fn entry(name: &'static str, description: &'static str) -> Entry {
        Entry { name, description }
    }
    const ENTRIES: &[Entry] = &[
        entry(
            "ragdoll",
            "A character with ball, hinge, universal and fixed joints tumbles onto a floor",
        ),
        entry("ragdolls-100", "Separate ragdolls on one floor (up to 10000)"),
        entry("pendulum", "A 1 m rod on a hinge, released level"),
        entry("chain-10", "Ten links of 0.1 m and 0.1 kg on ball joints, released level"),
        entry("chain-100", "The same chain with 100 links"),
        entry("chain-1000", "The same chain with 1000 links (up to 1000000)"),
        entry("heavy-chain", "A 100 tonne ball swings on 3 kg of chain"),
        entry("heavy-1e3", "Thirty links and a ball of a thousand link masses"),
        entry("heavy-1e6", "Thirty links and a ball of a million link masses (up to 1e12)"),
        entry("fourbar", "A crank and rocker: a loop with redundant rows"),
        entry("net-10", "A 10 × 10 net that starts flat and taut, which is singular"),
        entry("sagnet-10", "A 10 × 10 net that hangs slack from its corners"),
        entry("sagnet-30", "The same net at 30 × 30 (up to 300)"),
        entry("spin", "A free box; the key `start` spins it near its unstable axis"),
        entry("stack-20", "A tower of 1 m cubes (up to 10000)"),
        entry(
            "pyramid-210",
            "A wall of cubes, 20 wide at the base (or any triangular number to 20100)",
        ),
        entry("heavy-stack", "A 1000 kg cube on five of 1 kg"),
        entry("heavy-stack-1e6", "A 1000 tonne cube on five of 1 kg (up to 1e12)"),
        entry("incline-20", "A cube that friction holds on a 20° slope (0 to 89)"),
        entry("incline-35", "A cube that slides down a 35° slope"),
        entry("incline-35-skew", "The same slope, turned 30° off the axes"),
        entry("pile", "200 mixed shapes of 0.1 to 10 kg pour into a bin (or pile-N, up to 10000)"),
        entry("gripper", "Two fingers hold a block with twice the friction that it needs"),
    ];
    ENTRIES
}

/// The scene of this name, such as `ragdoll`, `chain-100` or `chain-12345`.
pub fn build(name: &str) -> Result<Model, BuildError> {
    let number = |prefix: &str, suffix: &str, range: std::ops::RangeInclusive<usize>| {
        let digits = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
        digits.parse().ok().filter(|n: &usize| range.contains(n) && n.to_string() == digits)
    };
    let power = |prefix: &str| number(prefix, "", 0..=12).map(|n| 10_u64.pow(n as u32) as f64);
    let rows = |count: usize| (1..=200).find(|rows| rows * (rows + 1) / 2 == count);

    let mut builder = ModelBuilder::new(name);
    let model = &mut builder;
    let added = match name {
        "ragdoll" => Some(ragdoll::crowd(model, 1)),
        "pendulum" => Some(linkages::pendulum(model)),
        "heavy-chain" => Some(linkages::heavy_chain(model, 1e6)),
        "fourbar" => Some(linkages::fourbar(model)),
        "spin" => Some(linkages::spin(model)),
        "heavy-stack" => Some(contacts::stack(model, 6, 1e3)),
        "pile" => Some(contacts::pile(model, 200)),
        "gripper" => Some(contacts::gripper(model)),
        _ => number("chain-", "", 1..=1_000_000)
            .map(|links| linkages::chain(model, links).map(drop))
            .or_else(|| power("heavy-1e").map(|ratio| linkages::heavy_chain(model, ratio)))
            .or_else(|| number("net-", "", 2..=300).map(|side| linkages::net(model, side, 0.0)))
            .or_else(|| number("sagnet-", "", 2..=300).map(|side| linkages::net(model, side, 0.8)))
            .or_else(|| {
                number("ragdolls-", "", 1..=10_000).map(|count| ragdoll::crowd(model, count))
            })
            .or_else(|| {
                number("stack-", "", 1..=10_000).map(|count| contacts::stack(model, count, 1.0))
            })
            .or_else(|| power("heavy-stack-1e").map(|mass| contacts::stack(model, 6, mass)))
            .or_else(|| {
                number("pyramid-", "", 1..=usize::MAX)
                    .and_then(rows)
                    .map(|rows| contacts::pyramid(model, rows))
            })
            .or_else(|| {
                number("incline-", "", 0..=89)
                    .map(|slope| contacts::incline(model, slope as f64, 0.0))
            })
            .or_else(|| {
                number("incline-", "-skew", 0..=89)
                    .map(|slope| contacts::incline(model, slope as f64, 30.0))
            })
            .or_else(|| number("pile-", "", 2..=10_000).map(|count| contacts::pile(model, count))),
    };
    added.ok_or_else(|| BuildError::UnknownScene(name.to_owned()))??;
    Ok(builder.build()?)
}
