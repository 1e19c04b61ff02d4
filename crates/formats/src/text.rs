//! Bounded file reading and text decoding, shared by every reader.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::{Error, ErrorKind, Result};

/// The largest model or clip file that is read, in bytes.
pub(crate) const MAX_TEXT_BYTES: u64 = 256 << 20;

/// Reads a whole file, refusing one of more than `limit` bytes before it is in memory.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let io = |error: std::io::Error| {
        Error::new(ErrorKind::Io, format!("cannot read the file: {error}")).in_file(path)
    };
    let too_large = || {
        let cause = format!("the file is larger than the limit of {} MiB", limit >> 20);
        Error::new(ErrorKind::Limit, cause).in_file(path)
    };
    let file = File::open(path).map_err(io)?;
    let length = file.metadata().map_err(io)?.len();
    if length > limit {
        return Err(too_large());
    }
    // A pipe or a device reports no length, so the read itself is bounded too.
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(io)?;
    if bytes.starts_with(b"version https://git-lfs") {
        let cause = "this is a Git LFS pointer and not the file itself; run `git lfs pull`";
        return Err(Error::new(ErrorKind::Syntax, cause).in_file(path));
    }
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Reads a text file of at most [`MAX_TEXT_BYTES`]; see [`decode`].
pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode(&read_bytes(path, MAX_TEXT_BYTES)?).map_err(|error| error.in_file(path))
}

/// Text whose lines end in `\n`, without a byte-order mark. A byte that is not text is an error,
/// except in an XML comment, where it cannot change the meaning.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_damaged) = encoding_of(bytes).decode(bytes);
    let text = normalise(text.into_owned());
    if is_damaged && let Some(at) = first_damage(&text) {
        let cause = format!(
            "this is not {} text; if it is a text file, save it with the UTF-8 encoding",
            encoding.name()
        );
        let line = 1 + text[..at].matches('\n').count();
        return Err(Error::new(ErrorKind::Syntax, cause).at_line(line));
    }
    Ok(text)
}

/// As [`decode`], for a file in which only the numbers matter.
pub(crate) fn decode_lossy(bytes: &[u8]) -> String {
    normalise(encoding_of(bytes).decode(bytes).0.into_owned())
}

/// The encoding of a file that has no byte-order mark, by XML's rules.
fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    let declared = || {
        let head = str::from_utf8(bytes.split(|&byte| byte == b'>').next()?).ok()?;
        let head = head.trim_start().to_ascii_lowercase();
        let label =
            head.strip_prefix("<?xml")?.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
        Some(Encoding::for_label(label.as_bytes()).unwrap_or(WINDOWS_1252).output_encoding())
    };
    match bytes {
        [1..=0x7F, 0, 1..=0x7F, 0, ..] => UTF_16LE,
        [0, 1..=0x7F, 0, 1..=0x7F, ..] => UTF_16BE,
        // Editors re-save as UTF-8 and leave the declaration, so valid UTF-8 always wins.
        _ => str::from_utf8(bytes).err().and_then(|_| declared()).unwrap_or(UTF_8),
    }
}

/// Where the first replaced byte outside an XML comment is.
fn first_damage(text: &str) -> Option<usize> {
    let mut start = 0;
    loop {
        let end = text[start..].find("<!--").map_or(text.len(), |length| start + length);
        if let Some(length) = text[start..end].find(char::REPLACEMENT_CHARACTER) {
            return Some(start + length);
        }
        start = end + text[end..].find("-->")?;
    }
}

/// Drops byte-order marks and turns CRLF and CR into `\n`.
pub(crate) fn normalise(mut text: String) -> String {
    text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// A user's text in quotes for a message, shortened and with control characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut shown = String::from('"');
    for character in text.chars().take(LONGEST) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown + if text.chars().nth(LONGEST).is_some() { "…\"" } else { "\"" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let windows = "\u{FEFF}<a n='é'>\r\n</a>\r";
        let little = || windows.encode_utf16().flat_map(u16::to_le_bytes);
        let big = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [Vec::from(windows), little().collect(), little().skip(2).collect(), big] {
            assert_eq!(decode(&bytes).unwrap(), "<a n='é'>\n</a>\n");
        }
    }

    #[test]
    fn another_encoding_is_read_only_where_it_is_declared() {
        let cases: [(_, &[u8], _); 5] = [
            ("ISO-8859-1", b"\xE9 \x80\x9F", "é €Ÿ"),
            ("latin-1", b"\xE9", "é"),
            ("ISO-8859-15", b"\xA4", "€"),
            ("Shift_JIS", b"\x98r", "腕"),
            ("ISO-8859-1", b"\xC3\xA9", ">é"),
        ];
        for (label, bytes, text) in cases {
            let head = format!("<?xml version='1.0' encoding='{label}'?>");
            assert!(decode(&[head.as_bytes(), bytes].concat()).unwrap().ends_with(text), "{label}");
        }
        assert!(decode(b"<!-- \xA9 --><a n='\xC3\xA9'/>").unwrap().ends_with("'é'/>"));
        assert_eq!(decode(b"<!-- \xA9 --><a>\n\xE9</a>").unwrap_err().line(), Some(2));
    }

    #[test]
    fn a_git_lfs_pointer_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "version https://git-lfs.github.com/spec/v1").unwrap();
        assert!(read_bytes(file.path(), 100).unwrap_err().cause().contains("git lfs pull"));
    }

    #[test]
    fn a_file_past_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "12345").unwrap();
        assert_eq!(read_bytes(file.path(), 5).unwrap(), b"12345");
        assert_eq!(read_bytes(file.path(), 4).unwrap_err().kind(), ErrorKind::Limit);
    }
}
