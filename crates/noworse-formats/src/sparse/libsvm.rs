//! One line of LIBSVM: `[label] [qid:n] index:value … [# comment]`.
//!
//! Indices may start at 0 or 1 and come in any order. A repeated one counts twice, and `qid` is
//! left out.

use fearless_simd::Simd;
use noworse::Name;

use super::cursor::{Cursor, LineFault};
use super::line::{FeatureSink, LinePrefix};

/// Gives `None` for a line that is blank or all comment.
#[inline(always)]
pub(super) fn line<'a, S: Simd, const NAMING: bool>(
    outer: &mut Cursor<'a>,
    sink: &mut FeatureSink<'_, S, NAMING>,
) -> Result<Option<LinePrefix<'a>>, LineFault> {
    // A local cursor stays in registers.
    let mut cursor = outer.clone();
    let (space, start) = (Name::new(""), cursor.start);
    let mut prefix = None;
    let mut word = cursor.word();
    loop {
        if word.mark == b':' {
            let value = cursor.word();
            if word.length == 0 || !word.bytes().iter().all(u8::is_ascii_digit) {
                if word.bytes() != b"qid" {
                    return Err(word.refuse("is not a feature's index"));
                }
            } else {
                let number = value
                    .number()
                    .filter(|_| value.mark != b':')
                    .ok_or_else(|| value.refuse("is not a finite number"))?;
                let name = word.name_in(space);
                sink.valued(name, number);
                sink.name(name, b"", word.bytes());
            }
            prefix.get_or_insert_default();
            word = value;
        } else if word.length > 0 {
            if prefix.is_some() {
                return Err(word.refuse("is not a feature, which is written index:value"));
            }
            if word.number().is_none() {
                return Err(word.refuse(if word.bytes().contains(&b',') {
                    "is several labels; one a row is supported"
                } else {
                    "is not a label: LIBSVM's are numbers"
                }));
            }
            prefix =
                Some(LinePrefix { label: Some((word.at, word.cell())), ..LinePrefix::default() });
        }
        if word.mark == b'\n' || word.mark == b'#' {
            cursor.skip_line(start);
            *outer = cursor;
            return Ok(prefix);
        }
        if prefix.is_some() {
            sink.runs::<true>(&mut cursor, space);
        }
        word = cursor.word();
    }
}
