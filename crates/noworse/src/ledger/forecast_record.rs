//! What a ledger remembers of one forecast of a series. A panel has millions, so it is packed.

use std::collections::VecDeque;

use bytemuck::{
    Pod, Zeroable, bytes_of, cast_slice, cast_slice_mut, pod_collect_to_vec, pod_read_unaligned,
};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use crate::guard::{IssuedPrediction, Point};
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
/// Its actual came after `expire_label` had settled it, and has been counted as late.
pub(super) const IS_LATE: u8 = 4;
/// An actual was sent while a replay still held an earlier one, which therefore no longer counts.
pub(super) const IS_OVERRULED: u8 = 8;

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
    /// The actual's place among the ledger's bookings.
    pub booking: u64,
    /// A hash of the request, which tells a repeat from a clash.
    pub fingerprint: u32,
    pub status: u8,
    pub flags: u8,
    /// How many words follow it in a saved model.
    words: u16,
    /// How many more quantiles it has, and how many challengers.
    more_outputs: u32,
    challengers: u32,
}

impl ForecastHeader {
    /// The words that stay when the forecast is no longer pending.
    #[inline]
    fn lasting_words(&self) -> usize {
        WORDS * (3 * self.more_outputs as usize + self.challengers as usize)
    }
}

#[derive(Debug, Clone)]
pub(super) struct ForecastRecord {
    pub header: ForecastHeader,
    /// Its other quantiles and the challengers' predictions, then while it is pending what the
    /// learners keep of it.
    words: Box<[i16]>,
}

impl ForecastRecord {
    #[inline]
    pub fn new(
        times: ForecastTimes,
        fingerprint: u32,
        issued: &IssuedPrediction,
        pass: &[i16],
    ) -> Self {
        let points = [&issued.baseline, &issued.proposal, &issued.prediction];
        let header = ForecastHeader {
            time: times.time,
            issue_time: times.issued,
            points: points.map(|point| point[0]),
            more_outputs: issued.baseline.len() as u32 - 1,
            challengers: issued.challengers.len() as u32,
            weight: issued.weight,
            tolerance: issued.tolerance,
            risk_or_actual: issued.risk,
            label_time: Time::MIN,
            fingerprint,
            ..ForecastHeader::zeroed()
        };
        let [baseline, proposal, prediction] = points.map(|point| cast_slice(&point[1..]));
        let challengers = cast_slice(&issued.challengers);
        let words = [baseline, proposal, prediction, challengers, &issued.quantile_pass, pass];
        let mut all = Vec::with_capacity(words.iter().map(|part| part.len()).sum());
        words.iter().filter(|part| !part.is_empty()).for_each(|part| all.extend_from_slice(part));
        Self { header, words: all.into() }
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
        let end = self.header.lasting_words();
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
            ..IssuedPrediction::default()
        }
    }

    /// What a repeat of its request is answered.
    pub fn answer(&self) -> Prediction {
        let tolerance = self.header.tolerance;
        Prediction { values: self.point(2), baseline: self.point(0), tolerance, repeated: true }
    }

    /// What the learners have kept of it.
    #[inline]
    pub fn pass(&self) -> &[i16] {
        &self.words[self.header.lasting_words()..]
    }

    /// Ends its wait, and frees what the learners had kept.
    #[inline]
    pub fn close(&mut self, status: u8) {
        self.header.status = status;
        self.words = match self.header.lasting_words() {
            0 => Box::default(),
            lasting => self.words[..lasting].into(),
        };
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
