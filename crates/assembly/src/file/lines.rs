//! Text as lines of words, each line led by the name of its field.

use std::iter::Peekable;
use std::str::SplitWhitespace;

use crate::ProblemError;
use crate::validate::{expect_finite, expect_len};

type Numbered<'a> = Box<dyn Iterator<Item = (&'a str, usize)> + 'a>;

/// The lines that are neither blank nor comments.
pub(super) struct Lines<'a> {
    rest: Peekable<Numbered<'a>>,
    number: usize,
    read: crc32fast::Hasher,
}

/// What follows a field's name on its line.
pub(super) struct Line<'a> {
    field: &'static str,
    words: SplitWhitespace<'a>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let ending = if text.contains('\n') { '\n' } else { '\r' };
        let lines = text.trim_start_matches('\u{FEFF}').split(ending).map(str::trim).zip(1_usize..);
        let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let rest = (Box::new(lines) as Numbered).peekable();
        Self { rest, number: 1, read: crc32fast::Hasher::new() }
    }

    /// The number of the line last read, counted from 1.
    pub(super) fn number(&self) -> usize {
        self.number
    }

    /// The CRC-32 of the lines read so far, as they are written: one space between words, and `\n`.
    pub(super) fn checksum(&self) -> u32 {
        self.read.clone().finalize()
    }

    /// The next line's field.
    pub(super) fn peek(&mut self) -> Option<&'a str> {
        self.rest.peek().and_then(|(line, _)| line.split_whitespace().next())
    }

    /// The next line, which must be this field's.
    pub(super) fn expect(&mut self, field: &'static str) -> Result<Line<'a>, ProblemError> {
        let Some((text, number)) = self.rest.next() else {
            return Err(ProblemError::invalid(field, "is missing: the file is cut short"));
        };
        self.number = number;
        self.read.update((text.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").as_bytes());
        let mut line = Line { field, words: text.split_whitespace() };
        match line.word()? {
            name if name == field => Ok(line),
            other => Err(line.error(format!("is expected here, not {}", quoted(other)))),
        }
    }

    /// A line that holds one whole number.
    pub(super) fn count(&mut self, field: &'static str) -> Result<usize, ProblemError> {
        let mut line = self.expect(field)?;
        let count = line.index(usize::MAX)?;
        line.exactly::<0>().map(|_| count)
    }
}

impl<'a> Line<'a> {
    pub(super) fn error(&self, cause: impl Into<String>) -> ProblemError {
        ProblemError::invalid(self.field, cause)
    }

    pub(super) fn word(&mut self) -> Result<&'a str, ProblemError> {
        self.words.next().ok_or_else(|| self.error("the line ends too soon"))
    }

    /// A whole number below `limit`.
    pub(super) fn index(&mut self, limit: usize) -> Result<usize, ProblemError> {
        let word = self.word()?;
        match word.parse() {
            Ok(index) if index < limit => Ok(index),
            Ok(index) => Err(self.error(format!("{index} is not below {limit}"))),
            Err(_) => Err(self.error(format!("{} is not a count or an index", quoted(word)))),
        }
    }

    fn numbers(&mut self) -> Result<Vec<f64>, ProblemError> {
        let field = self.field;
        let bad = |word| ProblemError::invalid(field, format!("{} is not a number", quoted(word)));
        self.words.by_ref().map(|word| word.parse().map_err(|_| bad(word))).collect()
    }

    /// The rest of the line as N numbers, which need not be finite.
    pub(super) fn exactly<const N: usize>(&mut self) -> Result<[f64; N], ProblemError> {
        let values = self.numbers()?;
        expect_len(self.field, values.len(), N)?;
        Ok(std::array::from_fn(|k| values[k]))
    }

    /// The rest of the line as finite numbers, `count` of them if that is given.
    pub(super) fn finite(&mut self, count: Option<usize>) -> Result<Vec<f64>, ProblemError> {
        let values = self.numbers()?;
        expect_len(self.field, values.len(), count.unwrap_or(values.len()))?;
        expect_finite(self.field, &values).map(|()| values)
    }
}

/// The start of a word from a file, safe to print.
pub(super) fn quoted(word: &str) -> String {
    format!("{:?}", word.chars().take(40).collect::<String>())
}
