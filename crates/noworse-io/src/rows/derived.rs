//! Features that are made from others: the calendar of a time, and crosses of two columns.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::Offset;
use noworse::{Features, Name, Time};

use crate::Cadence;

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const WAVES: [&str; 6] = [
    "(day, sine)",
    "(day, cosine)",
    "(half day, sine)",
    "(half day, cosine)",
    "(year, sine)",
    "(year, cosine)",
];

struct Calendar {
    categories: Name,
    waves: [u32; 6],
    /// The sine and cosine of each of 360 steps round a circle.
    circle: Vec<(f64, f64)>,
}

static CALENDAR: LazyLock<Calendar> = LazyLock::new(|| Calendar {
    categories: Name::new("(calendar)"),
    waves: WAVES.map(|name| Name::new(name).id()),
    circle: (0..360).map(|step| libm::sincos(TAU * f64::from(step) / 360.0)).collect(),
});

/// The hour, weekday and month, and the hour on a weekend or a working day, as categories.
fn categories(hour: u64, weekday: u64, month: u64) -> [u32; 4] {
    [hour, 100 + weekday, 200 + month, 300 + hour + 100 * u64::from(weekday >= 5)]
        .map(|index| CALENDAR.categories.indexed(index).id())
}

/// Adds those of a time's calendar features that vary at this `cadence`.
pub(super) fn calendar(time: Time, cadence: Cadence, features: &mut Features) {
    let Ok(civil) = Timestamp::from_microsecond(time).map(|moment| Offset::UTC.to_datetime(moment))
    else {
        return;
    };
    let (hour, weekday) = (civil.hour() as usize, civil.weekday().to_monday_zero_offset());
    let (tokens, waves) = match cadence {
        Cadence::Hours => (0..4, 0),
        Cadence::Days => (1..3, 4),
        Cadence::Weeks => (2..3, 4),
    };
    features.push_tokens(&categories(hour as u64, weekday as u64, civil.month() as u64)[tokens]);
    let day = 15 * hour + civil.minute() as usize / 4;
    let [day, half, year] = [day, 2 * day % 360, civil.day_of_year() as usize * 360 / 367]
        .map(|step| CALENDAR.circle[step]);
    features.push_numbers(
        &CALENDAR.waves[waves..],
        &[day.0, day.1, half.0, half.1, year.0, year.1][waves..],
    );
}

/// The id and text of every calendar feature.
pub(super) fn calendar_names() -> Vec<(u32, String)> {
    let mut names: Vec<_> = CALENDAR.waves.into_iter().zip(WAVES.map(str::to_owned)).collect();
    for hour in 0..24 {
        let ([any_day, .., working], [.., weekend]) =
            (categories(hour, 0, 1), categories(hour, 6, 1));
        let kinds = [(any_day, ""), (working, ", working day"), (weekend, ", weekend")];
        names.extend(kinds.map(|(id, kind)| (id, format!("(hour {hour}{kind})"))));
    }
    names.extend(
        WEEKDAYS
            .iter()
            .zip(0..)
            .map(|(name, weekday)| (categories(0, weekday, 1)[1], format!("({name})"))),
    );
    names.extend((1..=12).map(|month| (categories(0, 0, month)[2], format!("(month {month})"))));
    names
}

/// One side of a cross in one row.
#[derive(Debug, Clone, Copy, Default)]
pub(super) enum Operand {
    #[default]
    Missing,
    Number(f64),
    Category(u32),
}

/// Two numbers give their product, two categories their pair, and one of each gives that category
/// its own slope. Returns the feature's id.
pub(super) fn cross(name: Name, operands: [Operand; 2], features: &mut Features) -> Option<u32> {
    let id = match operands {
        [Operand::Number(a), Operand::Number(b)] => {
            features.push_number(name.id(), a * b);
            return Some(name.id());
        }
        [Operand::Category(a), Operand::Category(b)] => {
            name.indexed(u64::from(a) << 32 | u64::from(b)).id()
        }
        [Operand::Number(_), Operand::Category(id)]
        | [Operand::Category(id), Operand::Number(_)] => name.indexed(id.into()).id(),
        _ => return None,
    };
    let value = operands
        .iter()
        .map(|operand| if let Operand::Number(x) = operand { *x } else { 1.0 })
        .product::<f64>();
    features.push_valued(id, value as f32);
    Some(id)
}
