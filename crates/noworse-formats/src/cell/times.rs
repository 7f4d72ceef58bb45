//! Dates and times as people write them. A time with an offset becomes UTC; others are kept as
//! they are written.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use noworse::{Message, Span, Time, message};
use serde::{Deserialize, Serialize};

use super::{Cell, DecimalMark};

/// Which comes first in a date such as `03/04/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    /// The day.
    Dmy,
    /// The month.
    Mdy,
}

/// What a bare number in a time column stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Counting {
    /// Seconds since 1970, or milli-, micro- or nanoseconds if it is too large for that.
    Epoch,
    /// `20240131` or `202401310800`.
    Digits,
    /// A spreadsheet's days since 1899-12-30.
    Serial,
    /// Years, such as `1990`, or `1990.25` for its second quarter.
    Years,
}

/// A column of numbers in this range holds years.
const YEARS: std::ops::Range<f64> = 1700.0..2300.0;

/// How one column spells its times.
#[derive(Debug, Clone, Copy, Default)]
pub struct TimeStyle {
    /// The order of day and month, where it is known.
    pub order: Option<DateOrder>,
    /// What its bare numbers stand for, where that is known.
    pub counting: Option<Counting>,
    decimal: DecimalMark,
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

impl TimeStyle {
    /// The style that was found in an earlier file. Without `counting`, bare numbers count from
    /// 1970.
    pub fn remembered(order: Option<DateOrder>, counting: Option<Counting>) -> Self {
        Self { order, counting, ..Self::default() }
    }

    /// The style that a column's first cells show. A `stated` order wins, and a `remembered` one
    /// serves where the cells fit either.
    pub(crate) fn guess<'a>(
        cells: impl Iterator<Item = Cell<'a>> + Clone,
        decimal: DecimalMark,
        stated: Option<DateOrder>,
        remembered: Self,
    ) -> Self {
        let present = cells.filter(|cell| !cell.is_missing());
        let all = |fits: fn(f64) -> bool| {
            present.clone().all(|cell| cell.number(decimal).is_some_and(fits))
        };
        // Once a column is known to count from 1970, values that look like years or spreadsheet
        // days are not taken for them: a step counter passes through both ranges.
        let may_be_dates = remembered.counting != Some(Counting::Epoch);
        let counting = if present.clone().next().is_none_or(|cell| cell.number(decimal).is_none()) {
            None
        } else if all(|number| from_digits(number).is_some()) {
            Some(Counting::Digits)
        } else if may_be_dates && all(|number| (20_000.0..80_000.0).contains(&number)) {
            Some(Counting::Serial)
        } else if may_be_dates && all(|number| YEARS.contains(&number)) {
            Some(Counting::Years)
        } else {
            Some(Counting::Epoch)
        };
        let shown = || {
            present.clone().find_map(|cell| match readings(&cell.lossy()) {
                [Some(_), None] => Some(DateOrder::Dmy),
                [None, Some(_)] => Some(DateOrder::Mdy),
                _ => None,
            })
        };
        // Dates with dots come from places that write the day first.
        let dotted = || {
            present
                .clone()
                .next()
                .filter(|cell| {
                    cell.lossy()
                        .split(' ')
                        .next()
                        .is_some_and(|date| date.matches('.').count() >= 2)
                })
                .map(|_| DateOrder::Dmy)
        };
        Self {
            order: stated.or_else(shown).or(remembered.order).or_else(dotted),
            counting,
            decimal,
        }
    }

    /// A cell's time, `None` if it is missing, or why it is no time.
    pub fn read(&self, cell: Cell<'_>) -> Result<Option<Time>, Message> {
        let time = match cell {
            Cell::Time(time) | Cell::Date(time) => Some(time),
            _ if cell.is_missing() => return Ok(None),
            Cell::Bool(_) => None,
            Cell::Integer(count) if count.unsigned_abs() >= 10u64.pow(17) => Some(count / 1000),
            _ => match iso(cell).ok_or_else(|| cell.number(self.decimal)) {
                Ok(time) => Some(time),
                Err(Some(number)) => self.count(number),
                Err(None) => match (readings(&cell.lossy()), self.order) {
                    ([dmy, _], Some(DateOrder::Dmy)) => dmy,
                    ([_, mdy], Some(DateOrder::Mdy)) => mdy,
                    ([dmy, mdy], None) if dmy == mdy => dmy,
                    _ => {
                        return Err(message!(
                            cell.shown(),
                            " may have the day or the month first; say which with ",
                            [date_order],
                            " dmy or ",
                            [date_order],
                            " mdy"
                        ));
                    }
                },
            },
        };
        let time = time.filter(|&time| Timestamp::from_microsecond(time).is_ok());
        time.map(Some).ok_or_else(|| {
            format!("{} is not a date or time, such as 2024-01-31 08:00", cell.shown()).into()
        })
    }

    fn count(&self, number: f64) -> Option<Time> {
        let micros = match (self.counting, number.abs()) {
            (Some(Counting::Digits), _) => return from_digits(number),
            (Some(Counting::Years), ..1e4) => {
                let months = (number * 12.0).round() as i64;
                return day(months / 12, months % 12 + 1, 1);
            }
            (Some(Counting::Serial), ..1e6) => ((number - 25_569.0) * 86_400.0).round() * 1e6,
            (_, ..1e11) => number * 1e6,
            (_, ..1e14) => number * 1e3,
            (_, ..1e17) => number,
            _ => number / 1e3,
        };
        Some(micros.round() as i64)
    }
}

fn moment(civil: DateTime) -> Option<Time> {
    Offset::UTC.to_timestamp(civil).ok().map(|moment| moment.as_microsecond())
}

fn iso(cell: Cell<'_>) -> Option<Time> {
    let Cell::Text(text) = cell else { return None };
    let text = Some(text.bytes())
        .filter(|text| text.get(4) == Some(&b'-') || text.get(8) == Some(&b'T'))?;
    let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    Some(
        moment(pieces.date().to_datetime(pieces.time().unwrap_or_default()))?
            - i64::from(offset) * 1_000_000,
    )
}

/// `YYYYMM`, then maybe the day, hour, minute and second, two digits each.
fn from_digits(number: f64) -> Option<Time> {
    let digits = Some(number as i64).filter(|digits| number.fract() == 0.0 && *digits > 0)?;
    let pairs = match digits.ilog10() + 1 {
        length @ (6 | 8 | 10 | 12 | 14) => length / 2 - 2,
        _ => return None,
    };
    let year = digits / 100i64.pow(pairs);
    let [month, date, hour, minute, second] = [1, 2, 3, 4, 5]
        .map(|pair| pairs.checked_sub(pair).map(|rest| digits / 100i64.pow(rest) % 100));
    // Ten digits that start with 19 could be `YYYYMMDDHH`, but are more likely seconds since 1970.
    let years = if pairs == 3 { 2000..2100 } else { 1900..2200 };
    let [hour, minute, second] = [hour, minute, second].map(Option::unwrap_or_default);
    let start = day(year, month?, date.unwrap_or(1))
        .filter(|_| years.contains(&year) && hour < 24 && minute < 60 && second < 60)?;
    Some(start + ((hour * 60 + minute) * 60 + second) * 1_000_000)
}

fn day(year: i64, month: i64, day: i64) -> Option<Time> {
    moment(
        jiff::civil::Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)
            .ok()?
            .into(),
    )
}

/// The text's time with the day first, and with the month first. Mostly they are the same.
fn readings(text: &str) -> [Option<Time>; 2] {
    let text = text.to_lowercase();
    let clock_start = text.find(':').map_or(text.len(), |colon| {
        text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len()
    });
    let (date, clock) = text.split_at(clock_start);
    let Some(clock) = time_of_day(clock) else { return [None; 2] };
    dates(date.trim_end_matches('t'), date).unwrap_or_default().map(|day| Some(day? + clock))
}

fn dates(text: &str, uncut: &str) -> Option<[Option<Time>; 2]> {
    let text = if text.ends_with(|c: char| c.is_ascii_digit()) { text } else { uncut };
    let numbers: Vec<&str> =
        text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
    let mut month = None;
    for word in text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        let starts = |name: &&str| word.len() >= 3 && name.starts_with(word);
        match MONTHS.iter().position(starts) {
            Some(index) => month = Some(index as i64 + 1),
            None if WEEKDAYS.iter().any(starts) || ["st", "nd", "rd", "th"].contains(&word) => {}
            None => return None,
        }
    }
    let value = |digits: &str| digits.parse::<i64>().ok();
    let year = |digits: &str| match (digits.len(), value(digits)?) {
        (2, year) => Some(year + if year < 69 { 2000 } else { 1900 }),
        (4, year) => Some(year),
        _ => None,
    };
    Some(match (month, numbers.as_slice()) {
        (Some(m), &[y, d]) if y.len() == 4 => [day(year(y)?, m, value(d)?); 2],
        (Some(m), &[d, y]) => [day(year(y)?, m, value(d)?); 2],
        (Some(m), &[y]) if y.len() == 4 => [day(year(y)?, m, 1); 2],
        (None, &[y, m]) if y.len() == 4 => [day(year(y)?, value(m)?, 1); 2],
        (None, &[y, m, d]) if y.len() == 4 => [day(year(y)?, value(m)?, value(d)?); 2],
        (None, &[a, b, y]) => {
            [day(year(y)?, value(b)?, value(a)?), day(year(y)?, value(a)?, value(b)?)]
        }
        _ => return None,
    })
}

/// The microseconds from midnight UTC for text such as `8:05 pm` or `20:05:00.5 +01:00`.
fn time_of_day(text: &str) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    let (digits, rest) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len()),
    );
    let mut parts = digits.splitn(3, ':');
    let (mut hour, minute): (i64, i64) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let second: f64 =
        parts.next().map_or(Some(0.0), |second| second.replace(',', ".").parse().ok())?;
    let mut zone = rest.replace([' ', '\u{a0}', '\u{202f}', '.', ':'], "");
    for (half, start) in [("am", 0), ("pm", 12)] {
        if let Some(after) = zone.strip_prefix(half).filter(|_| (1..=12).contains(&hour)) {
            (hour, zone) = (hour % 12 + start, after.to_owned());
        }
    }
    let shift = zone.trim_start_matches("utc").trim_start_matches("gmt");
    let offset = match (shift.len(), shift.parse::<i64>()) {
        _ if shift.is_empty() || shift == "z" => 0,
        (2 | 3, Ok(hours)) if shift.starts_with(['+', '-']) => hours * 60,
        (5, Ok(packed)) if shift.starts_with(['+', '-']) => packed / 100 * 60 + packed % 100,
        _ => return None,
    };
    let micros = (hour.checked_mul(60)?.checked_add(minute)?.checked_mul(60_000_000)?)
        .checked_add((second * 1e6).round() as i64)?;
    (minute < 60 && second < 61.0 && micros <= Span::DAY).then_some(micros - offset * 60_000_000)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str]) -> Result<String, String> {
        let style = TimeStyle::guess(
            cells.iter().map(|&text| text.into()),
            DecimalMark::Point,
            None,
            TimeStyle::default(),
        );
        let time = style.read(cells[0].into()).map_err(|why| why.spelled(noworse::Spelling::Flags));
        time.map(|time| crate::spell_time(time.unwrap(), true))
    }

    #[test]
    fn one_moment_in_many_spellings() {
        for text in [
            "2024-03-14T20:05:00Z",
            "2024-03-14 21:05+01:00",
            "2024/3/14 20:05:00 UTC",
            "14.03.2024 20:05",
            "3/14/24 8:05 PM",
            "14/03/2024 20:05:00.000",
            "Thu, 14 Mar 2024 15:05:00 -0500",
            "March 14th, 2024 8:05 p.m.",
            "14-Mar-24 20:05",
            "202403142005",
            "1710446700",
            "1710446700000",
            "45365.836805556",
        ] {
            assert_eq!(read(&[text]).as_deref(), Ok("2024-03-14 20:05:00"), "{text}");
        }
        assert_eq!(read(&["20240314"]).unwrap(), "2024-03-14 00:00:00");
    }

    #[test]
    fn the_order_of_day_and_month_comes_from_the_column() {
        assert_eq!(read(&["03/04/2024", "13/04/2024"]).unwrap(), "2024-04-03 00:00:00");
        assert_eq!(read(&["03/04/2024", "03/14/2024"]).unwrap(), "2024-03-04 00:00:00");
        assert!(read(&["03/04/2024", "03/05/2024"]).unwrap_err().contains("--date-order"));
        assert!(read(&["2024-02-30"]).unwrap_err().contains("not a date"));
    }
}
