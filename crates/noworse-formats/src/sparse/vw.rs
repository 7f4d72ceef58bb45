//! One line of Vowpal Wabbit's text format. Where VW would warn and guess, this refuses.
//!
//! ```text
//! [label [importance [initial]]] [tag]|[namespace[:scale]] feature[:value] … |…
//! ```

use fearless_simd::Simd;
use noworse::Name;

use super::cursor::{Cursor, LineFault, Word};
use super::line::{FeatureSink, LinePrefix, SparseOptions};

/// The most pairs that a cross may make of one line.
const MAX_PAIRS: usize = 1 << 20;

/// Gives `None` for a blank line.
#[inline(always)]
pub(super) fn line<'a, S: Simd, const NAMING: bool>(
    outer: &mut Cursor<'a>,
    options: &SparseOptions,
    sink: &mut FeatureSink<'_, S, NAMING>,
) -> Result<Option<LinePrefix<'a>>, LineFault> {
    // A local cursor stays in registers.
    let mut cursor = outer.clone();
    let start = cursor.start;
    let (prefix, mut mark) = prefix(&mut cursor)?;
    let mut crossed = Vec::new();
    while mark == b'|' {
        let mut space = cursor.word();
        let (name, text, mut scale) = (space.name_in(Name::ROOT), space.bytes(), 1.0);
        if space.mark == b':' {
            space = cursor.word();
            scale = space
                .number()
                .filter(|_| space.mark != b':')
                .ok_or_else(|| space.refuse("is not a namespace's scale"))?;
        }
        mark = space.mark;
        let (ignored, is_side) = (
            options.ignored.contains(&name),
            options.crosses.iter().any(|(_, sides)| sides.contains(&name)),
        );
        let mut anonymous = 0;
        while mark != b'|' && mark != b'\n' {
            if !ignored && !is_side && scale == 1.0 {
                sink.runs::<false>(&mut cursor, name);
            }
            let Some((feature, value, word)) =
                feature(&mut cursor, &mut mark, (name, scale), &mut anonymous)?
            else {
                continue;
            };
            if !ignored {
                match value {
                    Some(value) => sink.valued(feature, value),
                    None => sink.features.push_token(feature.id()),
                }
                sink.name(feature, text, word.bytes());
            }
            if is_side {
                crossed.push((name, feature.id(), value.unwrap_or(1.0)));
            }
        }
    }
    for &(name, sides) in &options.crosses {
        let [left, right] = sides
            .map(|side| crossed.iter().filter(|(space, ..)| *space == side).collect::<Vec<_>>());
        if left.len() * right.len() > MAX_PAIRS {
            return Err(LineFault::new(
                start,
                format_args!("a cross makes more than the limit of {MAX_PAIRS} pairs of this line"),
            ));
        }
        for (&&(_, a, x), &&(_, b, y)) in
            left.iter().flat_map(|a| right.iter().map(move |b| (a, b)))
        {
            sink.features
                .push_valued(name.indexed(u64::from(a) << 32 | u64::from(b)).id(), (x * y) as f32);
        }
    }
    *outer = cursor;
    Ok(prefix)
}

/// Reads the label, weight, initial prediction and tag. Also gives the delimiter after them, which
/// is a bar or a line break.
#[inline(always)]
fn prefix<'a>(cursor: &mut Cursor<'a>) -> Result<(Option<LinePrefix<'a>>, u8), LineFault> {
    let mut words: [Option<Word<'a>>; 5] = [None; 5];
    let (mut count, mut has_colon) = (0, false);
    let last = loop {
        let mut word = cursor.word();
        while word.mark == b':' {
            (word, has_colon) = (word.through(cursor.word()), true);
        }
        if word.length > 0 {
            words[count.min(4)] = Some(word);
            count += 1;
        }
        match word.mark {
            b'\t' => (words, count) = ([None; 5], 0),
            b'|' | b'\n' => break word,
            _ => {}
        }
    };
    let Some(end) = count.checked_sub(1).and_then(|at: usize| words[at.min(4)]) else {
        return Ok(((last.mark == b'|').then(LinePrefix::default), last.mark));
    };
    let mut prefix = LinePrefix::default();
    if end.mark == b'|' || end.bytes().starts_with(b"'") {
        prefix.tag = end.bytes().strip_prefix(b"'").unwrap_or(end.bytes());
        words[(count - 1).min(4)] = None;
    }
    let [label, weight, initial, extra, _] = words;
    if let Some(extra) = extra {
        return Err(extra.refuse("is one too many: before the bar come a label, a weight, an initial prediction and a tag"));
    }
    if let Some(label) = label {
        if has_colon && label.bytes().contains(&b':') || label.bytes() == b"shared" {
            return Err(label
                .refuse("is a cost-sensitive or bandit label; only simple labels are supported"));
        }
        if last.mark != b'|' && label.number().is_none() {
            return Err(label.refuse("is not VW text, which has a bar before its features"));
        }
        prefix.label = Some((label.at, label.cell()));
    }
    let number = |word: Word<'_>| {
        word.number().ok_or_else(|| {
            word.refuse("is not a finite number; a tag must touch the bar or start with '")
        })
    };
    if let Some(word) = weight {
        prefix.weight = Some(number(word)?);
        if prefix.weight < Some(0.0) {
            return Err(word.refuse("is a negative weight"));
        }
    }
    prefix.initial = initial.map(|word| Ok((word.at, number(word)?))).transpose()?;
    Ok((Some(prefix), last.mark))
}

/// A feature's name, its value unless it is an indicator, and its text.
type Feature<'a> = (Name, Option<f64>, Word<'a>);

/// Reads one feature, or a blank. `anonymous` counts those that have a value and no name.
#[inline(always)]
fn feature<'a>(
    cursor: &mut Cursor<'a>,
    mark: &mut u8,
    (space, scale): (Name, f64),
    anonymous: &mut u64,
) -> Result<Option<Feature<'a>>, LineFault> {
    let word = cursor.word();
    *mark = word.mark;
    if word.mark != b':' {
        return Ok((word.length > 0)
            .then(|| (word.name_in(space), Some(scale).filter(|&scale| scale != 1.0), word)));
    }
    let name = if word.length > 0 {
        word.name_in(space)
    } else {
        *anonymous += 1;
        space.indexed(*anonymous)
    };
    let (value, number) = value(cursor, word)?;
    *mark = value.mark;
    Ok(Some(match number {
        Some(number) => (name, Some(number * scale), word),
        None => (value.name_in(name), None, word.through(value)),
    }))
}

/// Reads what follows a colon and any blanks: a number, or text up to the next blank.
#[inline(always)]
fn value<'a>(
    cursor: &mut Cursor<'a>,
    name: Word<'a>,
) -> Result<(Word<'a>, Option<f64>), LineFault> {
    let mut value = cursor.word();
    while value.length == 0 && matches!(value.mark, b' ' | b'\t') {
        value = cursor.word();
    }
    if let Some(number) = value.number().filter(|_| value.mark != b':') {
        return Ok((value, Some(number)));
    }
    let is_broken_number = match value.bytes() {
        [] => return Err(name.refuse("has a colon but no value")),
        [b'0'..=b'9', ..] | [b'+' | b'-' | b'.', b'0'..=b'9' | b'.', ..] => true,
        text => fast_float2::parse::<f64, _>(text).is_ok(),
    };
    if is_broken_number || name.length == 0 {
        return Err(value.refuse("is not a finite number"));
    }
    while matches!(value.mark, b':' | b'|') {
        value = value.through(cursor.word());
    }
    Ok((value, None))
}
