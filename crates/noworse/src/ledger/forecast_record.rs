//! What a ledger remembers of one forecast of a series. A panel has millions, so it is packed.

use std::collections::VecDeque;

use bytemuck::{
    Pod, Zeroable, bytes_of, cast_slice, cast_slice_mut, pod_collect_to_vec, pod_read_unaligned,
};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use crate::guard::{IssuedPrediction, Point, Shadowed};
use crate::simd::{prefetch, prefetch_at};
use crate::{ForecastTimes, Prediction, Time};

/// It waits for its actual, and holds a reservation.
pub(super) const PENDING: u8 = 0;
pub(super) const SETTLED: u8 = 1;
/// Its reservation has ended without an actual.
pub(super) const EXPIRED: u8 = 2;
/// `expire_label` has settled it.
pub(super) const IMPLIED: u8 = 3;

/// A replay holds its actual, which is therefore sure to come.
pub(super) const IS_HELD: u8 = 1;
/// It was pending when the model was restored from a backup, so its gain cannot be spent.
pub(super) const IS_RESTORED: u8 = 2;
/// An actual came after its window had closed, and has been counted as late.
pub(super) const IS_LATE: u8 = 4;
/// An actual was sent while a replay still held an earlier one, which therefore no longer counts.
pub(super) const IS_OVERRULED: u8 = 8;
/// It was issued in shadow mode.
const IS_SHADOWED: u8 = 16;

/// The 16-bit words that one number takes.
const WORDS: usize = 4;

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ForecastHeader {
    pub time: Time,
    pub issue_time: Time,
    /// The baseline, the proposal and the prediction; of several quantiles, the first of each.
    points: [f64; 3],
    weight: f64,
    tolerance: f64,
    /// The budget that it reserves while it is pending, and then its actual.
    pub risk_or_actual: f64,
    /// When the actual was known, or `Time::MIN`.
    pub label_time: Time,
    /// When its label window closes, or `Time::MIN`.
    window: Time,
    /// The actual's place among the ledger's bookings.
    pub booking: u64,
    /// A hash of the request, which tells a repeat from a clash.
    pub fingerprint: u32,
    pub status: u8,
    pub flags: u8,
    /// How many words follow it in a saved model.
    words: u16,
    /// How many more quantiles it has, and how many challengers.
    more_outputs: u8,
    challengers: u8,
    /// As in [`IssuedPrediction`].
    pub range_number: u16,
    version: u32,
}

impl ForecastHeader {
    #[inline]
    pub fn window(&self) -> Option<Time> {
        Some(self.window).filter(|&end| end > Time::MIN)
    }

    /// The words of what would have been served in shadow mode, its risk and its tolerance.
    #[inline]
    fn shadow_words(&self) -> usize {
        if self.flags & IS_SHADOWED == 0 { 0 } else { WORDS * (self.more_outputs as usize + 3) }
    }

    /// The words that stay when the forecast is no longer pending.
    #[inline]
    fn lasting_words(&self) -> usize {
        WORDS * (3 * self.more_outputs as usize + self.challengers as usize) + self.shadow_words()
    }
}

#[derive(Debug, Clone)]
pub(super) struct ForecastRecord {
    pub header: ForecastHeader,
    /// Its other quantiles, the challengers' predictions and what would have been served, then while
    /// it is pending what the learners keep of it.
    words: Box<[i16]>,
}

/// The memory of closed records, for the next ones. The allocator's own list of free blocks is
/// scattered, and would cost a cache miss for each.
#[derive(Debug, Default)]
pub(super) struct SpareWords(Vec<Box<[i16]>>);

impl Clone for SpareWords {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl SpareWords {
    const MOST: usize = 1 << 18;

    #[inline]
    fn give(&mut self, words: Box<[i16]>) {
        if self.0.len() < Self::MOST && !words.is_empty() {
            self.0.push(words);
        }
    }

    #[inline]
    fn take(&mut self, length: usize) -> Box<[i16]> {
        self.0.iter().nth_back(4).into_iter().for_each(|later| prefetch_at(later, 0));
        self.0.pop().filter(|words| words.len() == length).unwrap_or_else(|| vec![0; length].into())
    }
}

impl ForecastRecord {
    #[inline]
    pub fn new(
        (times, window): (ForecastTimes, Option<Time>),
        fingerprint: u32,
        (issued, pass): (&IssuedPrediction, &[i16]),
        spare: &mut SpareWords,
    ) -> Self {
        let points = [&issued.baseline, &issued.proposal, &issued.prediction];
        let header = ForecastHeader {
            time: times.time,
            issue_time: times.issued,
            points: points.map(|point| point[0]),
            more_outputs: issued.baseline.len() as u8 - 1,
            challengers: issued.challengers.len() as u8,
            range_number: issued.range_number.min(u16::MAX.into()) as u16,
            version: issued.version,
            window: window.unwrap_or(Time::MIN),
            flags: if issued.shadow.is_some() { IS_SHADOWED } else { 0 },
            weight: issued.weight,
            tolerance: issued.tolerance,
            risk_or_actual: issued.risk,
            label_time: Time::MIN,
            fingerprint,
            ..ForecastHeader::zeroed()
        };
        let [baseline, proposal, prediction] = points.map(|point| cast_slice(&point[1..]));
        let challengers = cast_slice(&issued.challengers);
        let shadow = issued
            .shadow
            .as_ref()
            .map(|shadow| [&[shadow.risk, shadow.tolerance], &*shadow.prediction].concat());
        let shadow = cast_slice(shadow.as_deref().unwrap_or_default());
        let parts =
            [baseline, proposal, prediction, challengers, shadow, &issued.quantile_pass, pass];
        let (mut words, mut start) = (spare.take(parts.iter().map(|part| part.len()).sum()), 0);
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            words[start..][..part.len()].copy_from_slice(part);
            start += part.len();
        }
        Self { header, words }
    }

    #[inline]
    pub fn times(&self) -> ForecastTimes {
        ForecastTimes { time: self.header.time, issued: self.header.issue_time }
    }

    /// The actual that is booked.
    #[inline]
    pub fn actual(&self) -> Option<f64> {
        matches!(self.header.status, SETTLED | IMPLIED).then_some(self.header.risk_or_actual)
    }

    pub fn has_shape(&self, outputs: usize, challengers: usize) -> bool {
        let header = &self.header;
        (header.more_outputs as usize + 1, header.challengers as usize) == (outputs, challengers)
            && self.words.len() >= header.lasting_words()
    }

    /// The baseline, the proposal or the prediction, by its place among those three.
    #[inline(always)]
    fn point(&self, which: usize) -> Point {
        let (first, more) = (self.header.points[which], self.header.more_outputs as usize);
        if more == 0 {
            return Point::One(first);
        }
        let mut point = Point::zeros(more + 1);
        point[0] = first;
        cast_slice_mut(&mut point[1..])
            .copy_from_slice(&self.words[WORDS * which * more..][..WORDS * more]);
        point
    }

    /// The forecast as it was served.
    #[inline(always)]
    pub fn served(&self) -> IssuedPrediction {
        let ForecastHeader { weight, tolerance, challengers, .. } = self.header;
        let (baseline, proposal, prediction) = (self.point(0), self.point(1), self.point(2));
        let distance =
            |to: &Point| to.iter().zip(&*baseline).map(|(p, b)| (p - b).abs()).sum::<f64>();
        let end = self.header.lasting_words() - self.header.shadow_words();
        IssuedPrediction {
            share: if prediction == proposal {
                1.0
            } else {
                distance(&prediction) / distance(&proposal)
            },
            baseline,
            proposal,
            prediction,
            challengers: match challengers as usize {
                0 => Vec::new(),
                count => pod_collect_to_vec(&self.words[end - WORDS * count..end]),
            },
            weight,
            risk: if self.header.status == PENDING { self.header.risk_or_actual } else { 0.0 },
            tolerance,
            version: self.header.version,
            shadow: (self.header.flags & IS_SHADOWED != 0).then(|| self.shadow()),
            ..IssuedPrediction::default()
        }
    }

    #[cold]
    fn shadow(&self) -> Box<Shadowed> {
        let end = self.header.lasting_words();
        let numbers: Vec<f64> =
            pod_collect_to_vec(&self.words[end - self.header.shadow_words()..end]);
        Box::new(Shadowed {
            risk: numbers[0],
            tolerance: numbers[1],
            prediction: Point::from_slice(&numbers[2..]),
        })
    }

    /// Notes that the client has served the baseline.
    pub fn serve_baseline(&mut self) {
        let length = WORDS * self.header.more_outputs as usize;
        self.header.points[2] = self.header.points[0];
        self.words.copy_within(..length, 2 * length);
    }

    /// What a repeat of its request is answered.
    pub fn answer(&self) -> Prediction {
        let IssuedPrediction { prediction, baseline, tolerance, shadow, .. } = self.served();
        let would_serve = shadow.map(|shadow| shadow.prediction);
        Prediction { values: prediction, baseline, tolerance, would_serve, repeated: true }
    }

    /// What the learners have kept of it.
    #[inline]
    pub fn pass(&self) -> &[i16] {
        &self.words[self.header.lasting_words()..]
    }

    /// Ends its wait, and frees what the learners had kept.
    #[inline]
    pub fn close(&mut self, status: u8, spare: &mut SpareWords) {
        self.header.status = status;
        let lasting = match self.header.lasting_words() {
            0 => Box::default(),
            lasting => self.words[..lasting].into(),
        };
        spare.give(std::mem::replace(&mut self.words, lasting));
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch(&self.header);
        prefetch(&self.words);
    }

    #[inline(always)]
    pub fn prefetch_words(&self) {
        [0, 31].into_iter().for_each(|at| prefetch_at(&self.words, at));
    }
}

/// Saves records as one byte string, for `#[serde(with)]`.
pub(super) fn serialize<S: Serializer>(
    records: &VecDeque<ForecastRecord>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let length = records
        .iter()
        .map(|record| size_of::<ForecastHeader>() + size_of_val(&*record.words))
        .sum();
    let mut bytes = Vec::with_capacity(length);
    for ForecastRecord { header, words } in records {
        bytes.extend_from_slice(bytes_of(&ForecastHeader { words: words.len() as u16, ..*header }));
        bytes.extend_from_slice(cast_slice(words));
    }
    serializer.serialize_bytes(&bytes)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<VecDeque<ForecastRecord>, D::Error> {
    let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
    let (mut rest, mut records) =
        (bytes.as_slice(), VecDeque::with_capacity(bytes.len() / size_of::<ForecastHeader>() + 1));
    let cut_short = || D::Error::custom("a forecast is cut short");
    while !rest.is_empty() {
        let header: ForecastHeader = pod_read_unaligned(
            rest.split_off(..size_of::<ForecastHeader>()).ok_or_else(cut_short)?,
        );
        let words = rest.split_off(..2 * usize::from(header.words)).ok_or_else(cut_short)?;
        records.push_back(ForecastRecord { header, words: pod_collect_to_vec(words).into() });
    }
    Ok(records)
}
