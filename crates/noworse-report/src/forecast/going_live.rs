//! What a replay says about the first stretch of live use.

use noworse::{Message, Remedy, Review, Span, Spelling, message};

use super::words::{change, compared};
use crate::Section;
use crate::number::{percent, plural};

/// A stretch in words.
pub(super) fn length(span: Span) -> String {
    match span {
        Span::Rows(rows) => plural(rows, "prediction"),
        Span::Time(time) if time % Span::DAY == 0 => plural((time / Span::DAY) as u64, "day"),
        other => other.to_string(),
    }
}

/// The outlook, then a line for each remedy with its price.
pub(super) fn lines(review: &Review) -> Vec<Message> {
    let Some(outlook) = &review.going_live else { return Vec::new() };
    let sample = match outlook.sampled {
        1.0 => String::new(),
        share => format!(
            ", on {} of the {}",
            percent(share),
            if review.summary.series > 0 { "series" } else { "keys" }
        ),
    };
    let lead = format!(
        "Going live starts with no savings. The first {} would then have had {} the baseline, and unguarded {} it ({} in the later half of this replay{sample}).",
        length(outlook.period),
        compared(outlook.ratio),
        compared(outlook.unguarded_ratio),
        plural(outlook.starts as u64, "start"),
    );
    let remedy = |&Remedy { option, ref value, ratio, tolerance }: &Remedy| {
        let price = match option {
            "label_range" => "A label outside that range is refused.".to_owned(),
            "warm_up" => format!(
                "The promise allows {} more loss over that stretch, once.",
                percent(tolerance)
            ),
            _ => {
                let alpha = value.parse().unwrap_or(tolerance);
                format!("The promise then allows {} more loss, for good.", percent(alpha))
            }
        };
        message!(
            "  With ",
            change(option, value),
            format_args!(": {} the baseline. {price}", compared(ratio))
        )
    };
    [lead.into()].into_iter().chain(outlook.remedies.iter().map(remedy)).collect()
}

pub(super) fn section(review: &Review) -> Option<Section> {
    let lines = lines(review).into_iter().map(|line| line.spelled(Spelling::Flags));
    review.going_live.as_ref().map(|_| lines.fold(Section::new("Going live"), Section::paragraph))
}
