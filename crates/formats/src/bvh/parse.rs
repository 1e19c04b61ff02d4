//! The syntax of a BVH file: a hierarchy of joints, then one line of channel values a frame.

use std::ops::Range;

use linkwork_math::{ClipJoint, Pose, Quat, Vec3};

use crate::text::quoted;
use crate::{Error, ErrorKind, Result, Warning, number};

const MAX_JOINTS: usize = 10_000;
/// The most joints times frames: an hour of 100 joints at 60 frames a second is 21.6 million.
const MAX_POSES: usize = 25_000_000;
const MAX_CHANNELS_OF_A_JOINT: usize = 9;

#[derive(Clone, Copy)]
enum Channel {
    Position(usize),
    Rotation(usize),
    Scale,
}

/// A file as it is written, in its own units and axes.
#[derive(Default)]
pub(super) struct Motion {
    /// In the file's order, so a joint's descendants follow it directly.
    pub joints: Vec<ClipJoint>,
    pub frame_count: usize,
    pub frame_time: f64,
    channels: Vec<Channel>,
    /// Each joint's part of `channels`.
    columns: Vec<Range<usize>>,
    values: Vec<f64>,
    longest_bone: f64,
}

impl Motion {
    pub(super) fn has_position(&self, joint: usize) -> bool {
        self.channels[self.columns[joint].clone()].iter().any(|c| matches!(c, Channel::Position(_)))
    }

    /// A joint's pose in its parent. Position channels replace the offset, and rotations, in
    /// degrees, multiply in the order in which they are listed.
    pub(super) fn local_pose(&self, frame: usize, joint: usize) -> Pose {
        let (mut position, mut rotation) = (self.joints[joint].offset, Quat::identity());
        for column in self.columns[joint].clone() {
            let value = self.values[frame * self.channels.len() + column];
            match self.channels[column] {
                Channel::Position(axis) => position[axis] = value,
                Channel::Rotation(axis) => {
                    rotation *= Quat::from_axis_angle(&Vec3::ith_axis(axis), value.to_radians());
                }
                Channel::Scale => {}
            }
        }
        // Some exporters write zeros in the position channels of joints that do not translate.
        if position == Vec3::zeros() && joint > 0 {
            position = self.joints[joint].offset;
        }
        Pose::from_parts(position.into(), rotation)
    }

    pub(super) fn drop_first_frame(&mut self) {
        self.values.drain(..self.channels.len());
        self.frame_count -= 1;
    }

    /// How far a joint's position channels stray from the first frame, in longest bones.
    pub(super) fn travel(&self, joint: usize) -> f64 {
        let columns = self.columns[joint].clone();
        let positions = columns.filter(|&c| matches!(self.channels[c], Channel::Position(_)));
        let changes = positions.flat_map(|c| {
            self.values[c..].iter().step_by(self.channels.len()).map(move |x| x - self.values[c])
        });
        changes.fold(0.0, |most, change| change.abs().max(most)) / self.longest_bone
    }
}

pub(super) fn motion(text: &str, warnings: &mut Vec<Warning>) -> Result<Motion> {
    let mut words = Words { lines: text.lines(), rest: "", line: 0 };
    let mut motion = Motion::default();
    let mut read = || {
        hierarchy(&mut words, &mut motion)?;
        frames(&mut words, &mut motion, warnings)
    };
    read().map_err(|error| error.at_line(words.line.max(1)))?;
    if motion.channels.iter().any(|channel| matches!(channel, Channel::Scale)) {
        warnings.push(Warning::new("scale channels are ignored, since bones are rigid"));
    }
    Ok(motion)
}

fn syntax(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Syntax, cause)
}

fn past_limit(limit: usize, what: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("the clip is past the limit of {limit} {what}"))
}

fn hierarchy(words: &mut Words, motion: &mut Motion) -> Result<()> {
    words.expect("HIERARCHY")?;
    words.expect("ROOT")?;
    let mut open = Some(open_joint(words, motion, None)?);
    while let Some(joint) = open {
        let word = words.next("}")?;
        match word.to_ascii_uppercase().as_str() {
            "OFFSET" => motion.joints[joint].offset = words.vector()?,
            "CHANNELS" => motion.columns[joint] = channels(words, &mut motion.channels)?,
            "JOINT" => open = Some(open_joint(words, motion, open)?),
            "END" => motion.joints[joint].tips.push(end_site(words)?),
            "}" => open = motion.joints[joint].parent,
            _ => return Err(unexpected(word, "OFFSET, CHANNELS, JOINT, End Site or }")),
        }
    }
    let bones = motion.joints.iter().skip(1).map(|joint| &joint.offset);
    let bones = bones.chain(motion.joints.iter().flat_map(|joint| &joint.tips));
    motion.longest_bone = bones.fold(0.0, |longest, bone| bone.norm().max(longest));
    Ok(())
}

fn open_joint(words: &mut Words, motion: &mut Motion, parent: Option<usize>) -> Result<usize> {
    if motion.joints.len() == MAX_JOINTS {
        return Err(past_limit(MAX_JOINTS, "joints"));
    }
    let name = words.name();
    words.expect("{")?;
    motion.joints.push(ClipJoint::new(name, parent, Vec3::zeros()));
    motion.columns.push(0..0);
    Ok(motion.joints.len() - 1)
}

fn end_site(words: &mut Words) -> Result<Vec3> {
    words.name();
    words.expect("{")?;
    words.expect("OFFSET")?;
    let tip = words.vector()?;
    words.expect("}").map(|()| tip)
}

fn channels(words: &mut Words, channels: &mut Vec<Channel>) -> Result<Range<usize>> {
    let (start, count) = (channels.len(), words.count("a count of channels")?);
    if count > MAX_CHANNELS_OF_A_JOINT {
        return Err(past_limit(MAX_CHANNELS_OF_A_JOINT, "channels in a joint"));
    }
    for _ in 0..count {
        let word = words.next("a channel")?;
        let lower = word.to_ascii_lowercase();
        let axis = ['x', 'y', 'z'].iter().position(|&axis| lower.starts_with(axis));
        channels.push(match (axis, lower.get(1..)) {
            (Some(axis), Some("position")) => Channel::Position(axis),
            (Some(axis), Some("rotation")) => Channel::Rotation(axis),
            (Some(_), Some("scale")) => Channel::Scale,
            _ => return Err(unexpected(word, "a channel such as Xposition or Zrotation")),
        });
    }
    Ok(start..channels.len())
}

fn frames(words: &mut Words, motion: &mut Motion, warnings: &mut Vec<Warning>) -> Result<()> {
    let word = words.next("MOTION")?;
    if word.eq_ignore_ascii_case("ROOT") {
        let cause = "the file has a second skeleton; export each one to a file of its own";
        return Err(Error::new(ErrorKind::Unsupported, cause));
    } else if !word.eq_ignore_ascii_case("MOTION") {
        return Err(unexpected(word, "MOTION"));
    }
    words.expect("Frames")?;
    let declared = words.count("a count of frames")?;
    words.expect("Frame")?;
    words.expect("Time")?;
    motion.frame_time = words.number()?;
    if motion.frame_time <= 0.0 {
        return Err(Error::new(ErrorKind::Invalid, "the frame time must be positive"));
    }
    values(words, motion)?;
    if motion.frame_count == 0 {
        return Err(Error::new(ErrorKind::Invalid, "the clip has no frames"));
    } else if motion.frame_count != declared {
        let found = motion.frame_count;
        let message = format!("the file declares {declared} frames but holds {found}");
        warnings.push(Warning::new(message + ", which are all used"));
    }
    Ok(())
}

/// A frame may be wrapped over several lines, but the next one starts on a line of its own.
fn values(words: &mut Words, motion: &mut Motion) -> Result<()> {
    let (width, mut filled, mut first_line) = (motion.channels.len(), 0, 0);
    let wrong_width = |line| {
        let cause = format!("this frame does not have {width} numbers, one for each channel");
        syntax(cause).at_line(line)
    };
    for line in words.lines.by_ref() {
        words.line += 1;
        if filled == 0 {
            first_line = words.line;
        }
        for word in line.trim_end_matches(['\0', '\u{1A}']).split_whitespace() {
            motion.values.push(number::parse(word).map_err(syntax)?);
            filled += 1;
            if filled > width {
                return Err(wrong_width(first_line));
            }
        }
        if filled == width && width > 0 {
            (motion.frame_count, filled) = (motion.frame_count + 1, 0);
        }
        if motion.frame_count * motion.joints.len() > MAX_POSES {
            return Err(past_limit(MAX_POSES, "joints times frames"));
        }
    }
    if filled == 0 { Ok(()) } else { Err(wrong_width(first_line)) }
}

fn unexpected(found: &str, wanted: &str) -> Error {
    syntax(format!("expected {wanted} but found {}", quoted(found)))
}

/// The words of the header. Braces are words by themselves, and colons are separators.
struct Words<'a> {
    lines: std::str::Lines<'a>,
    rest: &'a str,
    line: usize,
}

impl<'a> Words<'a> {
    fn next(&mut self, wanted: &str) -> Result<&'a str> {
        let separator = |c: char| c.is_whitespace() || c == ':';
        loop {
            self.rest = self.rest.trim_start_matches(separator);
            if !self.rest.is_empty() && !self.rest.starts_with('#') {
                break;
            }
            let ended = || syntax(format!("expected {wanted} but the file ends; is it cut short?"));
            self.rest = self.lines.next().ok_or_else(ended)?;
            self.line += 1;
        }
        let end = self.rest.find(|c| separator(c) || c == '{' || c == '}');
        let word;
        (word, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()).max(1));
        Ok(word)
    }

    /// The rest of the line up to a brace, since names may hold spaces and colons.
    fn name(&mut self) -> &'a str {
        let name;
        (name, self.rest) = self.rest.split_at(self.rest.find('{').unwrap_or(self.rest.len()));
        name.trim()
    }

    fn expect(&mut self, keyword: &str) -> Result<()> {
        let word = self.next(keyword)?;
        if word.eq_ignore_ascii_case(keyword) { Ok(()) } else { Err(unexpected(word, keyword)) }
    }

    fn count(&mut self, wanted: &str) -> Result<usize> {
        let word = self.next(wanted)?;
        word.parse().map_err(|_| unexpected(word, wanted))
    }

    fn number(&mut self) -> Result<f64> {
        number::parse(self.next("a number")?).map_err(syntax)
    }

    fn vector(&mut self) -> Result<Vec3> {
        Ok(Vec3::new(self.number()?, self.number()?, self.number()?))
    }
}
