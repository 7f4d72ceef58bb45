//! `predict`, `preview` and `learn`: one row or a list of them in, and the same out.

use axum::body::Bytes;
use axum::extract::State;
use axum::response::Response;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{App, PathName, reply};
use crate::api_error::{ApiError, ApiResult, catch_panic};
use crate::model::{RowAnswer, run_blocking_if};
use crate::wire::{EchoedFields, LearnRequest, PredictRequest, with_nan_as_null};

/// A body of this many bytes is parsed as blocking work, so that it stalls no other connection.
const LONG_BODY: usize = 32 << 10;

pub async fn predict(
    State(app): App,
    PathName(name): PathName,
    body: Bytes,
) -> ApiResult<Response> {
    let (model, spare) = (app.registry.models.get(&name)?, &mut Vec::new());
    let requests = read(&body, spare, |body| PredictRequest::read(&model.reader, body, true))?;
    respond(&requests.echo, &model.predict(&requests).await?, PredictReply::of)
}

pub async fn preview(
    State(app): App,
    PathName(name): PathName,
    body: Bytes,
) -> ApiResult<Response> {
    let (model, spare) = (app.registry.models.get(&name)?, &mut Vec::new());
    let requests = read(&body, spare, |body| PredictRequest::read(&model.reader, body, false))?;
    respond(&requests.echo, &model.preview(&requests).await?, PredictReply::of)
}

pub async fn learn(State(app): App, PathName(name): PathName, body: Bytes) -> ApiResult<Response> {
    let (model, spare) = (app.registry.models.get(&name)?, &mut Vec::new());
    let labels = read(&body, spare, |body| LearnRequest::read(&model.reader, body))?;
    respond(&labels.echo, &model.learn(&labels).await?, |id, learned| OutcomeReply {
        id,
        outcome: learned.name(),
    })
}

fn read<'a, T>(
    body: &'a [u8],
    spare: &'a mut Vec<u8>,
    read: impl Fn(&'a [u8]) -> ApiResult<T>,
) -> ApiResult<T> {
    run_blocking_if(body.len() >= LONG_BODY, || {
        catch_panic(|| with_nan_as_null(body, spare, read))
    })?
}

type Id<'a> = Option<&'a RawValue>;

#[derive(Serialize)]
struct PredictReply<'a> {
    id: Id<'a>,
    #[serde(serialize_with = "point")]
    prediction: &'a [f64],
    #[serde(serialize_with = "point")]
    baseline: &'a [f64],
    recorded: bool,
}

impl<'a> PredictReply<'a> {
    fn of(id: Id<'a>, answer: &'a RowAnswer) -> Self {
        let (prediction, baseline) = (answer.values(), answer.baseline());
        Self { id, prediction, baseline, recorded: answer.is_recorded() }
    }
}

/// One number, or under softmax a list.
fn point<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    if let [one] = values { one.serialize(serializer) } else { values.serialize(serializer) }
}

#[derive(Serialize)]
struct OutcomeReply<'a> {
    id: Id<'a>,
    outcome: &'static str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum RowReply<'a, R> {
    Taken(R),
    Rejected {
        #[serde(flatten)]
        outcome: OutcomeReply<'a>,
        #[serde(flatten)]
        error: &'a ApiError,
    },
}

/// If the body was one row, that row's error is the reply. If it was a list, the reply is a list
/// with each row's result or error in its place.
fn respond<'a, T, R: Serialize>(
    echo: &EchoedFields<'a>,
    results: &'a [ApiResult<T>],
    shown: impl Fn(Id<'a>, &'a T) -> R,
) -> ApiResult<Response> {
    if let ([id], [result], false) = (echo.ids.as_slice(), results, echo.is_batch) {
        return Ok(reply::ok(&shown(*id, result.as_ref().map_err(ApiError::clone)?)));
    }
    let rows = echo.ids.iter().zip(results).map(|(&id, result)| match result {
        Ok(value) => RowReply::Taken(shown(id, value)),
        Err(error) => {
            RowReply::Rejected { outcome: OutcomeReply { id, outcome: "rejected" }, error }
        }
    });
    Ok(reply::ok(&rows.collect::<Vec<_>>()))
}
