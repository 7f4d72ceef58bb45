//! How far a time's local clock is ahead of UTC.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use noworse::Time;
use noworse_formats::{Cell, TimeStyle};

/// Where a column of times has its time zone.
pub(super) enum Zone {
    /// In its type, as in Arrow and Parquet.
    Declared(TimeZone),
    /// In each cell's text, if anywhere.
    Written,
}

impl Zone {
    /// The zone that a column's type names, such as `Asia/Tokyo` or `+09:00`, if any.
    pub fn named(name: Option<&str>) -> Result<Self, String> {
        let Some(name) = name else { return Ok(Self::Written) };
        let zone = DateTimeParser::new().parse_time_zone(name);
        zone.map(Self::Declared).map_err(|_| {
            format!("the time zone {name:?} is not known; give local times without a zone")
        })
    }

    /// The offset in seconds of `cell`, which `style` has read as `time`. `None` if it has no zone.
    pub fn utc_offset(&self, cell: Cell<'_>, time: Time, style: &TimeStyle) -> Option<i32> {
        match (self, cell) {
            (Self::Declared(zone), _) => {
                Some(zone.to_offset(Timestamp::from_microsecond(time).ok()?).seconds())
            }
            (Self::Written, Cell::Text(_)) => {
                let local = style.read(without_zone(&cell.lossy())?.into()).ok()??;
                ((local - time) / 1_000_000).try_into().ok()
            }
            _ => None,
        }
    }
}

/// The text up to the end of its time of day, if more follows.
fn without_zone(text: &str) -> Option<&str> {
    let bytes = text.as_bytes();
    let starts_clock = |three: &[u8]| {
        three[0].is_ascii_digit() && b":Tt".contains(&three[1]) && three[2].is_ascii_digit()
    };
    let clock = bytes.windows(3).position(starts_clock)? + 2;
    let mut rest =
        text[clock..].trim_start_matches(|c: char| c.is_ascii_digit() || ":.,".contains(c));
    for half in ["am", "pm", "a.m.", "p.m."] {
        if let Some((word, after)) = rest.trim_start().split_at_checked(half.len())
            && word.eq_ignore_ascii_case(half)
        {
            rest = after;
        }
    }
    (!rest.is_empty()).then(|| &text[..text.len() - rest.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_found_in_any_spelling() {
        let style = TimeStyle::default();
        for (text, hours) in [
            ("2024-01-15 00:00:00+09:00", Some(9.0)),
            ("20240115T000000+0530", Some(5.5)),
            ("2024-01-15T00:00:00.000Z", Some(0.0)),
            ("Mon, 15 Jan 2024 16:00:00 -0500", Some(-5.0)),
            ("15 Jan 2024 8:00 PM GMT-08", Some(-8.0)),
            ("15 Jan 2024 8:00 PM", None),
            ("2024-01-15", None),
        ] {
            let time = style.read(text.into()).unwrap().unwrap();
            let offset = Zone::Written.utc_offset(text.into(), time, &style);
            assert_eq!(offset.map(|seconds| f64::from(seconds) / 3600.0), hours, "{text}");
        }
    }
}
