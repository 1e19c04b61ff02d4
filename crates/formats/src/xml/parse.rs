//! Builds a [`Document`] from quick-xml's events.

use std::ops::Range;
use std::path::Path;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Document, Node};
use crate::text::MAX_TEXT_BYTES;
use crate::{Error, ErrorKind, Result};

const MAX_ELEMENTS: usize = 5_000_000;
const MAX_DEPTH: usize = 1_000_000;
const MAX_ATTRIBUTES: usize = 256;

pub(super) fn document(text: &str, file: &Path) -> Result<Document> {
    check_limit(text.len(), MAX_TEXT_BYTES as usize, "bytes")?;
    let text = text.trim_start_matches('\u{FEFF}');
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().expand_empty_elements = true;
    let mut lines = Lines { text, offset: 0, line: 1 };
    let mut builder = Builder::new(file);
    loop {
        let line = lines.advance_to(reader.buffer_position());
        match reader.read_event() {
            Ok(Event::Start(start)) => builder.open(&start, line).map_err(|e| e.at_line(line))?,
            Ok(Event::End(_)) => builder.close(),
            Ok(Event::Text(text)) => builder.append_text(&text),
            Ok(Event::CData(text)) => builder.append_text(&text),
            Ok(Event::GeneralRef(name)) => {
                let entity = format!("&{};", &*name);
                builder.append_text(unescape(&entity).as_deref().unwrap_or(&entity));
            }
            Ok(Event::Eof) => return builder.finish(),
            Ok(_) => {}
            Err(error) => {
                return Err(broken(error).at_line(lines.advance_to(reader.error_position())));
            }
        }
    }
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Syntax, format!("broken XML: {cause}"))
}

fn check_limit(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        return Err(Error::new(ErrorKind::Limit, format!("past the limit of {limit} {what}")));
    }
    Ok(())
}

/// Counts lines in one pass over the text.
struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    fn advance_to(&mut self, offset: u64) -> usize {
        let offset = (offset as usize).clamp(self.offset, self.text.len());
        let passed = &self.text.as_bytes()[self.offset..offset];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count();
        self.offset = offset;
        self.line
    }
}

/// The limits keep every offset and index within `u32`.
struct Builder {
    document: Document,
    open: Vec<usize>,
}

impl Builder {
    fn new(file: &Path) -> Self {
        let (strings, nodes, attributes) = Default::default();
        Self { document: Document { file: file.into(), strings, nodes, attributes }, open: vec![] }
    }

    fn store(&mut self, text: &str) -> Range<u32> {
        let start = self.document.strings.len() as u32;
        self.document.strings.push_str(text);
        start..self.document.strings.len() as u32
    }

    fn open(&mut self, start: &BytesStart, line: usize) -> Result<()> {
        let tag = start.name().0;
        if self.open.is_empty() && !self.document.nodes.is_empty() {
            return Err(broken(format_args!("<{tag}> follows the end of the root element")));
        }
        check_limit(self.document.nodes.len() + 1, MAX_ELEMENTS, "elements")?;
        check_limit(self.open.len() + 1, MAX_DEPTH, "levels of nesting")?;
        let first = self.document.attributes.len() as u32;
        for (count, attribute) in start.attributes().enumerate() {
            check_limit(count + 1, MAX_ATTRIBUTES, "attributes in an element")?;
            let attribute = attribute.map_err(|e| broken(format_args!("in <{tag}>, {e}")))?;
            // MuJoCo and ROS keep a bare `&` or an unknown entity as it is written.
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let value = value.as_deref().unwrap_or(&attribute.value);
            let pair = (self.store(attribute.key.0), self.store(value));
            self.document.attributes.push(pair);
        }
        let attributes = first..self.document.attributes.len() as u32;
        let (tag, text) = (self.store(tag), self.store(""));
        let node = Node { tag, attributes, text, end: 0, line: line as u32 };
        self.open.push(self.document.nodes.len());
        self.document.nodes.push(node);
        Ok(())
    }

    /// Only the newest element takes text, which keeps its text in one piece.
    fn append_text(&mut self, text: &str) {
        if let Some(&index) = self.open.last()
            && index + 1 == self.document.nodes.len()
        {
            self.document.nodes[index].text.end = self.store(text).end;
        }
    }

    fn close(&mut self) {
        if let Some(index) = self.open.pop() {
            self.document.nodes[index].end = self.document.nodes.len() as u32;
        }
    }

    fn finish(self) -> Result<Document> {
        if let Some(&index) = self.open.last() {
            let node = &self.document.nodes[index];
            let tag = self.document.string(&node.tag);
            let error = broken(format_args!("<{tag}> is never closed; is the file cut short?"));
            return Err(error.at_line(node.line as usize));
        }
        if self.document.nodes.is_empty() {
            return Err(broken("the file holds no element").at_line(1));
        }
        Ok(self.document)
    }
}
