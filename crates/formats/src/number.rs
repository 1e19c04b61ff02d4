//! Numbers in text. A failure is the cause alone, to which the caller adds the place.

use crate::text::quoted;

/// One finite number.
pub(crate) fn parse(token: &str) -> Result<f64, String> {
    let value = parse_bound(token)?;
    if value.is_finite() { Ok(value) } else { Err(not_finite(token)) }
}

/// One number that may be infinite, as the end of a range may.
pub(crate) fn parse_bound(token: &str) -> Result<f64, String> {
    match token.trim().parse::<f64>() {
        Ok(value) if value.is_nan() => Err(not_finite(token)),
        Ok(value) => Ok(value),
        Err(_) => Err(diagnose(token.trim())),
    }
}

/// Numbers separated by white space, each read by `parse` or `parse_bound`.
pub(crate) fn parse_list(
    text: &str,
    parse: fn(&str) -> Result<f64, String>,
) -> Result<Vec<f64>, String> {
    // A macro may hold spaces, so it is diagnosed whole.
    let whole = |cause| if has_macro(text) { diagnose(text) } else { cause };
    text.split_whitespace().map(parse).collect::<Result<_, _>>().map_err(whole)
}

/// Whether the text holds a xacro expression or substitution.
pub(crate) fn has_macro(text: &str) -> bool {
    text.contains("${") || text.contains("$(")
}

fn not_finite(token: &str) -> String {
    format!("{} is not a finite number", quoted(token))
}

fn diagnose(token: &str) -> String {
    let hint = if has_macro(token) {
        ": it is an unexpanded xacro expression, so run xacro on the file first"
    } else if token.contains(',') {
        ": write a decimal point, not a decimal comma, and separate numbers with spaces"
    } else if token.contains(['−', '–']) {
        ": write its minus sign as the ASCII character -"
    } else {
        ""
    };
    format!("{} is not a number{hint}", quoted(token))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_spellings_are_read() {
        assert_eq!(parse_list(" .5\t-1.\n+2E1 ", parse), Ok(vec![0.5, -1.0, 20.0]));
        assert_eq!(parse_bound("-inf"), Ok(f64::NEG_INFINITY));
    }

    #[test]
    fn failures_name_their_cause() {
        for (text, cause) in [
            ("0 1,5", "decimal comma"),
            ("0 ${a + b}", "xacro"),
            ("nan", "finite"),
            ("1e999", "finite"),
            ("−1", "minus sign"),
            ("1kg", "\"1kg\" is not a number"),
        ] {
            assert!(parse_list(text, parse).unwrap_err().contains(cause), "{text}");
        }
    }
}
