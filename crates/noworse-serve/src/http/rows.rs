//! `predict`, `preview` and `learn`: one row or a list of them in, and the same out.

use axum::body::Bytes;
use axum::extract::State;
use axum::response::Response;
use serde::Serialize;

use super::bodies::{EchoedId, LearnReply, PredictReply, RejectedRow};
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
    respond(&requests.echo, &model.predict(&requests).await?, predict_reply)
}

pub async fn preview(
    State(app): App,
    PathName(name): PathName,
    body: Bytes,
) -> ApiResult<Response> {
    let (model, spare) = (app.registry.models.get(&name)?, &mut Vec::new());
    let requests = read(&body, spare, |body| PredictRequest::read(&model.reader, body, false))?;
    respond(&requests.echo, &model.preview(&requests).await?, predict_reply)
}

pub async fn learn(State(app): App, PathName(name): PathName, body: Bytes) -> ApiResult<Response> {
    let (model, spare) = (app.registry.models.get(&name)?, &mut Vec::new());
    let labels = read(&body, spare, |body| LearnRequest::read(&model.reader, body))?;
    respond(&labels.echo, &model.learn(&labels).await?, |id, &outcome| LearnReply { id, outcome })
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

fn predict_reply<'a>(id: EchoedId<'a>, answer: &'a RowAnswer) -> PredictReply<'a> {
    let (prediction, baseline) = (answer.values().into(), answer.baseline().into());
    let (would_serve, explain) =
        (answer.would_serve().map(Into::into), answer.explanation.as_deref());
    PredictReply { id, prediction, baseline, would_serve, explain, recorded: answer.is_recorded() }
}

#[derive(Serialize)]
#[serde(untagged)]
enum RowReply<'a, R> {
    Taken(R),
    Rejected(RejectedRow<'a>),
}

/// If the body was one row, that row's error is the reply. If it was a list, the reply is a list
/// with each row's result or error in its place.
fn respond<'a, T, R: Serialize>(
    echo: &EchoedFields<'a>,
    results: &'a [ApiResult<T>],
    shown: impl Fn(EchoedId<'a>, &'a T) -> R,
) -> ApiResult<Response> {
    if let ([id], [result], false) = (echo.ids.as_slice(), results, echo.is_batch) {
        return Ok(reply::ok(&shown(EchoedId(*id), result.as_ref().map_err(ApiError::clone)?)));
    }
    let rows = echo.ids.iter().zip(results).map(|(&id, result)| match result {
        Ok(value) => RowReply::Taken(shown(EchoedId(id), value)),
        Err(error) => RowReply::Rejected(RejectedRow::new(EchoedId(id), error)),
    });
    Ok(reply::ok(&rows.collect::<Vec<_>>()))
}
