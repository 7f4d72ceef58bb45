//! Describes the rows that `predict`, `preview` and `learn` take.
//!
//! `wire` parses them without serde's derive, so that a bad row fails alone and features need no
//! copy. A test checks that these types have the fields that it reads.

#![expect(dead_code, reason = "only the schemas of these types are used")]

use std::collections::BTreeMap;

use noworse::MAX_CHALLENGERS;
use schemars::JsonSchema;
use serde_json::{Map, Value};

use crate::http::bodies::TextOrNumber;
use crate::wire::MAX_TEXT;

/// Text or a whole number. 7 and "7" are the same.
#[derive(JsonSchema)]
#[serde(untagged)]
pub enum Id {
    Text(#[schemars(length(min = 1, max = MAX_TEXT))] String),
    Integer(i64),
}

/// A number, or one for each class or quantile, in order or by name.
#[derive(JsonSchema)]
#[serde(untagged)]
enum Point {
    One(f64),
    InOrder(Vec<f64>),
    ByName(BTreeMap<String, f64>),
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Challengers {
    InOrder(#[schemars(length(max = MAX_CHALLENGERS))] Vec<Option<Point>>),
    ByName(BTreeMap<String, Option<Point>>),
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub enum Label {
    Number(f64),
    Text(String),
    Bool(bool),
}

/// A row to predict.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PredictRow {
    /// What its label will name it by. It is required, except in a preview or with a series.
    id: Option<Id>,
    /// The series that it forecasts. It is then known by its series, time and issue time.
    series: Option<Id>,
    /// The existing model's prediction, in every row or in none.
    baseline: Option<Point>,
    /// The version of that model. Corrections to one version are not used for the next.
    baseline_version: Option<Id>,
    /// Whether to say why the prediction is what it is.
    explain: Option<bool>,
    /// The client has served the baseline for this row already, as after a time-out.
    fell_back: Option<bool>,
    /// Numbers, strings, booleans and nulls by name. Nested values get names such as `user.age`.
    features: Option<Map<String, Value>>,
    /// Other models' predictions, in order or by name.
    challengers: Option<Challengers>,
    /// How much its loss counts.
    #[schemars(range(min = 0), extend("default" = 1))]
    weight: Option<f64>,
    /// The promise is kept for each segment by itself.
    segment: Option<Id>,
    /// Each key has its own learner, promise and ids.
    key: Option<Id>,
    /// The time of the outcome, from which its label is awaited.
    time: Option<TextOrNumber>,
    /// The time at which the prediction is made.
    issue_time: Option<TextOrNumber>,
}

/// The label of an earlier prediction.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LearnRow {
    /// The prediction's id. An actual has a series and a time instead.
    id: Option<Id>,
    /// The series that an actual is of.
    series: Option<Id>,
    /// The time that an actual is of. It settles every forecast of that series and time.
    time: Option<TextOrNumber>,
    /// The label; under softmax, the name of its class.
    y: Label,
    /// The prediction's key, if it had one.
    key: Option<Id>,
    /// When the label became known. Of several labels for one id, the latest counts.
    label_time: Option<TextOrNumber>,
    /// What was really served: the prediction, or the baseline as it was given.
    served: Option<Point>,
}
