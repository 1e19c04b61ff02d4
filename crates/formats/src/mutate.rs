//! Seeded damage to a sample file, for the readers' tests.

const AWKWARD: [&str; 14] = [
    "0",
    "-1",
    "1e308",
    "-1e308",
    "1e-320",
    "nan",
    "inf",
    "4294967295",
    "99999999999999999999",
    "",
    "1,5",
    "é",
    "{",
    "}",
];

/// The sample with one to three edits: a byte, a span, a line or a number.
pub(crate) fn mutated(sample: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..random.usize(1..=3) {
        if bytes.is_empty() {
            break;
        }
        let at = random.usize(..bytes.len());
        let run = |from: usize, within: fn(&u8) -> bool| {
            from + bytes[from..].iter().take_while(|byte| within(byte)).count()
        };
        let line_start = run(at, |&byte| byte != b'\n');
        let line = line_start..run((line_start + 1).min(bytes.len()), |&byte| byte != b'\n');
        let number_start = run(at, |byte| !byte.is_ascii_digit());
        let number = number_start..run(number_start, |&byte| byte.is_ascii_digit() || byte == b'.');
        match random.u8(..10) {
            0 => bytes[at] = random.u8(..),
            1 => bytes.truncate(at),
            2 => drop(bytes.drain(at..bytes.len().min(at + random.usize(1..20)))),
            3 => drop(bytes.drain(line)),
            4 => {
                let copy = bytes[line.clone()].to_vec();
                bytes.splice(line.end..line.end, copy);
            }
            _ => drop(bytes.splice(number, AWKWARD[random.usize(..AWKWARD.len())].bytes())),
        }
    }
    bytes
}
