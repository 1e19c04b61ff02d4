//! Numbers on the command line.

/// A finite decimal, or a fraction such as `1/240`.
pub fn finite(text: &str) -> Result<f64, String> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    match (above.trim().parse::<f64>(), below.trim().parse::<f64>()) {
        (Ok(above), Ok(below)) if (above / below).is_finite() => Ok(above / below),
        (Ok(_), Ok(_)) => Err("it must be finite".to_owned()),
        _ => Err("expected a number such as 0.01, 1e-3 or 1/240".to_owned()),
    }
}

pub fn positive(text: &str) -> Result<f64, String> {
    checked(text, |x| x > 0.0, "it must be above zero")
}

pub fn not_negative(text: &str) -> Result<f64, String> {
    checked(text, |x| x >= 0.0, "it must not be negative")
}

pub fn share(text: &str) -> Result<f64, String> {
    checked(text, |x| (0.0..=1.0).contains(&x), "it must be from 0 to 1")
}

pub fn count(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| "expected a whole number above zero".to_owned())
}

/// Numbers with commas between them.
pub fn list(text: &str) -> Result<Box<[f64]>, String> {
    let items = text.split(',').filter(|_| !text.trim().is_empty());
    items.map(|item| finite(item).map_err(|cause| format!("{item:?}: {cause}"))).collect()
}

/// A number to six digits, for a person to read.
pub fn rounded(number: f64) -> String {
    format!("{:?}", format!("{number:.5e}").parse().unwrap_or(number))
}

fn checked(text: &str, holds: impl Fn(f64) -> bool, cause: &str) -> Result<f64, String> {
    Some(finite(text)?).filter(|&x| holds(x)).ok_or_else(|| cause.to_owned())
}
