//! Typed attributes of an element, seen through its default class.

use crate::text::quoted;
use crate::xml::Element;
use crate::{Error, ErrorKind, Result, number};

/// An element, and the defaults that it inherits, the most general first.
#[derive(Clone, Copy)]
pub(in crate::mjcf) struct Attributes<'a> {
    pub element: Element<'a>,
    pub defaults: &'a [Element<'a>],
}

impl<'a> From<Element<'a>> for Attributes<'a> {
    fn from(element: Element<'a>) -> Self {
        Self { element, defaults: &[] }
    }
}

impl<'a> Attributes<'a> {
    /// The defaults and then the element: each overrides those before it.
    pub fn layers(self) -> impl DoubleEndedIterator<Item = Element<'a>> {
        self.defaults.iter().copied().chain([self.element])
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        self.layers().rev().find_map(|layer| layer.attribute(name))
    }

    /// The name of another element. An empty one names nothing.
    pub fn reference(self, name: &str) -> Option<&'a str> {
        self.text(name).filter(|text| !text.is_empty())
    }

    /// The layer that gives an attribute its value. Blank numbers count as absent.
    pub fn source(self, name: &str) -> Option<Element<'a>> {
        self.layers().rev().find(|layer| is_given(*layer, name))
    }

    /// An error about an attribute, on the line that set it.
    pub fn invalid(self, name: &str, cause: impl std::fmt::Display) -> Error {
        self.source(name).unwrap_or(self.element).invalid(format!("{name} {cause}"))
    }

    /// Exactly `N` numbers.
    pub fn array<const N: usize>(self, name: &str) -> Result<Option<[f64; N]>> {
        self.source(name).map_or(Ok(None), |layer| layer.array(name))
    }

    /// Any number of numbers.
    pub fn list(self, name: &str) -> Result<Option<Vec<f64>>> {
        self.source(name).map_or(Ok(None), |layer| layer.numbers(name))
    }

    /// Up to `N` numbers. Each layer replaces as many of `values` as it has.
    pub fn leading<const N: usize>(self, name: &str, mut values: [f64; N]) -> Result<[f64; N]> {
        for layer in self.layers() {
            let given = layer.numbers(name)?.unwrap_or_default();
            if given.len() > N {
                let cause = format!("{name} takes at most {N} numbers but has {}", given.len());
                return Err(layer.invalid(cause));
            }
            values[..given.len()].copy_from_slice(&given);
        }
        Ok(values)
    }

    pub fn number(self, name: &str, default: f64) -> Result<f64> {
        Ok(self.array(name)?.map_or(default, |[value]| value))
    }

    pub fn non_negative(self, name: &str, default: f64) -> Result<f64> {
        self.check_non_negative(name, self.number(name, default)?)
    }

    pub fn check_non_negative(self, name: &str, value: f64) -> Result<f64> {
        if value < 0.0 {
            return Err(self.invalid(name, format_args!("must not be negative, but is {value}")));
        }
        Ok(value)
    }

    pub fn integer(self, name: &str, default: i64) -> Result<i64> {
        let value = self.number(name, default as f64)?;
        if value.fract() != 0.0 || value.abs() > f64::from(u32::MAX) {
            return Err(self.invalid(name, format_args!("must be a 32-bit integer, not {value}")));
        }
        Ok(value as i64)
    }

    /// The two ends of a range, which may be infinite.
    pub fn range(self, name: &str) -> Result<Option<[f64; 2]>> {
        let Some(layer) = self.source(name) else { return Ok(None) };
        let ends = number::parse_list(layer.required(name)?, number::parse_bound)
            .map_err(|cause| layer.error(ErrorKind::Syntax, format!("{name}: {cause}")))?;
        let wrong = |_| self.invalid(name, format_args!("needs 2 numbers but has {}", ends.len()));
        ends.as_slice().try_into().map(Some).map_err(wrong)
    }

    /// One of `choices`, or `None` if the attribute is absent.
    pub fn keyword(self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(text) = self.source(name).and_then(|layer| layer.attribute(name)) else {
            return Ok(None);
        };
        match choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim())) {
            Some(choice) => Ok(Some(choice)),
            None => {
                let cause = format!("is {}, not one of {}", quoted(text), choices.join(", "));
                Err(self.invalid(name, cause))
            }
        }
    }

    pub fn flag(self, name: &str, default: bool) -> Result<bool> {
        Ok(self.keyword(name, &["false", "true"])?.map_or(default, |word| word == "true"))
    }

    /// A flag that may be left to the compiler.
    pub fn optional_flag(self, name: &str) -> Result<Option<bool>> {
        let word = self.keyword(name, &["false", "true", "auto"])?;
        Ok(word.filter(|&word| word != "auto").map(|word| word == "true"))
    }

    /// The range `range`, if the flag `limited` or the range's presence puts it in force.
    pub fn limits(self, limited: &str, range: &str) -> Result<Option<[f64; 2]>> {
        let [lower, upper] = self.range(range)?.unwrap_or_default();
        match self.optional_flag(limited)? {
            Some(true) if lower >= upper => {
                let cause = format!("must rise when {limited} is true, but is {lower} to {upper}");
                Err(self.invalid(range, cause))
            }
            Some(false) => Ok(None),
            _ => Ok((lower < upper).then_some([lower, upper])),
        }
    }
}

fn is_given(element: Element, name: &str) -> bool {
    element.attribute(name).is_some_and(|text| !text.trim().is_empty())
}
