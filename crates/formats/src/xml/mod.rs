//! A read-only XML tree with line numbers.
//!
//! Elements lie in one flat list in document order, so building, walking and dropping a document
//! use no recursion however deeply it nests.

mod parse;

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::text::{self, quoted};
use crate::{Error, ErrorKind, Result, Warning, number};

/// A parsed file, which has exactly one root element.
pub(crate) struct Document {
    file: PathBuf,
    /// Every tag, attribute and text, end to end.
    strings: String,
    nodes: Vec<Node>,
    attributes: Vec<(Range<u32>, Range<u32>)>,
}

struct Node {
    tag: Range<u32>,
    attributes: Range<u32>,
    text: Range<u32>,
    /// The first node after this one's descendants.
    end: u32,
    line: u32,
}

impl Document {
    pub(crate) fn read(file: &Path) -> Result<Self> {
        Self::parse(&text::read_text(file)?, file)
    }

    /// Parses decoded text. Errors and warnings name `file`.
    pub(crate) fn parse(text: &str, file: &Path) -> Result<Self> {
        parse::document(text, file).map_err(|error| error.in_file(file))
    }

    pub(crate) fn root(&self) -> Element<'_> {
        Element { document: self, index: 0 }
    }

    fn string(&self, range: &Range<u32>) -> &str {
        &self.strings[range.start as usize..range.end as usize]
    }
}

/// One element of a [`Document`]. Displays as `<tag name="…">`.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    document: &'a Document,
    index: u32,
}

impl<'a> Element<'a> {
    fn node(self) -> &'a Node {
        &self.document.nodes[self.index as usize]
    }

    /// Tells this element from every other of any live document.
    pub(crate) fn id(self) -> usize {
        std::ptr::from_ref(self.node()).addr()
    }

    pub(crate) fn tag(self) -> &'a str {
        self.document.string(&self.node().tag)
    }

    /// The text before the first child element, trimmed.
    pub(crate) fn text(self) -> &'a str {
        self.document.string(&self.node().text).trim()
    }

    pub(crate) fn file(self) -> &'a Path {
        &self.document.file
    }

    pub(crate) fn line(self) -> usize {
        self.node().line as usize
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Element<'a>> {
        let end = self.node().end;
        let within = move |index| (index < end).then_some(Element { index, ..self });
        std::iter::successors(within(self.index + 1), move |child| within(child.node().end))
    }

    /// The first child with this tag.
    pub(crate) fn child(self, tag: &str) -> Option<Element<'a>> {
        self.children().find(|child| child.tag() == tag)
    }

    /// Every element below this one, in document order.
    pub(crate) fn descendants(self) -> impl ExactSizeIterator<Item = Element<'a>> {
        (self.index + 1..self.node().end).map(move |index| Element { index, ..self })
    }

    /// Names and values, with entities replaced.
    pub(crate) fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let (document, range) = (self.document, &self.node().attributes);
        document.attributes[range.start as usize..range.end as usize]
            .iter()
            .map(|(name, value)| (document.string(name), document.string(value)))
    }

    pub(crate) fn attribute(self, name: &str) -> Option<&'a str> {
        self.attributes().find(|&(key, _)| key == name).map(|(_, value)| value)
    }

    pub(crate) fn required(self, name: &str) -> Result<&'a str> {
        self.attribute(name).ok_or_else(|| self.invalid(format!("attribute {name} is missing")))
    }

    /// An attribute of any number of finite numbers.
    pub(crate) fn numbers(self, name: &str) -> Result<Option<Vec<f64>>> {
        let list = self.attribute(name).map(|text| number::parse_list(text, number::parse));
        list.transpose().map_err(|cause| self.error(ErrorKind::Syntax, format!("{name}: {cause}")))
    }

    /// An attribute of exactly `N` finite numbers.
    pub(crate) fn array<const N: usize>(self, name: &str) -> Result<Option<[f64; N]>> {
        let wrong_count = |found: Vec<f64>| {
            let plural = if N == 1 { "" } else { "s" };
            self.invalid(format!("{name} needs {N} number{plural} but has {}", found.len()))
        };
        self.numbers(name)?.map(|list| list.try_into().map_err(wrong_count)).transpose()
    }

    /// An attribute of one finite number.
    pub(crate) fn number(self, name: &str) -> Result<Option<f64>> {
        Ok(self.array(name)?.map(|[value]| value))
    }

    /// An error that names this element, its file and its line.
    pub(crate) fn error(self, kind: ErrorKind, cause: impl Display) -> Error {
        Error::new(kind, format!("{self}: {cause}")).in_file(self.file()).at_line(self.line())
    }

    pub(crate) fn invalid(self, cause: impl Display) -> Error {
        self.error(ErrorKind::Invalid, cause)
    }

    /// A warning that names this element, its file and its line.
    pub(crate) fn warning(self, message: impl Display) -> Warning {
        Warning::new(format!("{self}: {message}")).in_file(self.file()).at_line(self.line())
    }
}

impl Display for Element<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.attribute("name") {
            Some(name) => write!(f, "<{} name={}>", self.tag(), quoted(name)),
            None => write!(f, "<{}>", self.tag()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Document> {
        Document::parse(text, Path::new("a.xml"))
    }

    #[test]
    fn elements_keep_their_order_lines_and_values() {
        let text = "<?xml version='1.0'?>\n<a>\n<b n='x &amp; y'><c/></b><!--\n-->\n<d n='&'/></a>";
        let document = parse(text).unwrap();
        let children = document.root().children().map(|e| (e.tag(), e.line(), e.attribute("n")));
        assert_eq!(children.collect::<Vec<_>>(), [("b", 3, Some("x & y")), ("d", 5, Some("&"))]);
        assert_eq!(document.root().descendants().count(), 3);
    }

    #[test]
    fn text_runs_across_comments_and_entities() {
        let document = parse("<a> 1 <!-- -->2&lt;&#51;<![CDATA[&]]> <b>4</b>5</a>").unwrap();
        assert_eq!(document.root().text(), "1 2<3&");
    }

    #[test]
    fn broken_documents_name_the_line() {
        for (text, line) in [
            ("<a>\n<b>\n</a>", 3),
            ("<a>\n<b>\n", 2),
            ("<a/>\n<b/>", 2),
            ("<a>\n<b x=1/></a>", 2),
            ("<a>\n<b x='1' x='2'/></a>", 2),
            ("", 1),
        ] {
            let error = parse(text).err().expect(text);
            assert_eq!((error.kind(), error.line()), (ErrorKind::Syntax, Some(line)), "{error}");
        }
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        let document = parse(&("<a>".repeat(100_000) + &"</a>".repeat(100_000))).unwrap();
        assert_eq!(std::iter::successors(Some(document.root()), |e| e.child("a")).count(), 100_000);
    }
}
