//! What a ledger remembers of one forecast of a series. A panel has millions, so it is packed.

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_collect_to_vec, pod_read_unaligned};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use crate::guard::{IssuedPrediction, Point};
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

/// The 16-bit words that one challenger's prediction takes.
const WORDS: usize = 4;

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ForecastHeader {
    pub time: Time,
    pub issue_time: Time,
    baseline: f64,
    proposal: f64,
    prediction: f64,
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
}

#[derive(Debug, Clone)]
pub(super) struct ForecastRecord {
    pub header: ForecastHeader,
    /// The challengers' predictions, then while it is pending what the learner keeps of it.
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
        let header = ForecastHeader {
            time: times.time,
            issue_time: times.issued,
            baseline: issued.baseline[0],
            proposal: issued.proposal[0],
            prediction: issued.prediction[0],
            weight: issued.weight,
            tolerance: issued.tolerance,
            risk_or_actual: issued.risk,
            label_time: Time::MIN,
            fingerprint,
            ..ForecastHeader::zeroed()
        };
        Self { header, words: [cast_slice(&issued.challengers), pass].concat().into() }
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

    pub fn has_room_for(&self, challengers: usize) -> bool {
        self.words.len() >= WORDS * challengers
    }

    /// The forecast as it was served.
    #[inline]
    pub fn served(&self, challengers: usize) -> IssuedPrediction {
        let ForecastHeader { baseline, proposal, prediction, weight, tolerance, .. } = self.header;
        IssuedPrediction {
            baseline: Point::One(baseline),
            proposal: Point::One(proposal),
            prediction: Point::One(prediction),
            challengers: pod_collect_to_vec(&self.words[..WORDS * challengers]),
            weight,
            share: if prediction == proposal {
                1.0
            } else {
                (prediction - baseline) / (proposal - baseline)
            },
            risk: if self.header.status == PENDING { self.header.risk_or_actual } else { 0.0 },
            tolerance,
        }
    }

    /// What a repeat of its request is answered.
    pub fn answer(&self) -> Prediction {
        let ForecastHeader { baseline, prediction, tolerance, .. } = self.header;
        Prediction {
            values: Point::One(prediction),
            baseline: Point::One(baseline),
            tolerance,
            repeated: true,
        }
    }

    /// What the learner has kept of it.
    #[inline]
    pub fn pass(&self, challengers: usize) -> &[i16] {
        &self.words[WORDS * challengers..]
    }

    /// Ends its wait, and frees what the learner had kept.
    #[inline]
    pub fn close(&mut self, status: u8, challengers: usize) {
        self.header.status = status;
        self.words = self.words[..WORDS * challengers].into();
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
