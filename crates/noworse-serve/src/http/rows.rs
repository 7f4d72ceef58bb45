//! `predict`, `preview` and `learn`: one row or a list of them in, and the same out.

use axum::body::Bytes;
use axum::extract::State;
use axum::response::Response;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{App, Name, reply};
use crate::fault::{Fault, Served, contained};
use crate::model::{Answer, aside};
use crate::wire::{Echo, Labels, Requests, leniently};

/// A body of this many bytes is read off the threads that serve connections.
const LONG_BODY: usize = 32 << 10;

pub async fn predict(State(app): App, Name(name): Name, body: Bytes) -> Served<Response> {
    let (model, spare) = (app.registry.models.get(&name)?, &mut Vec::new());
    let requests = read(&body, spare, |body| Requests::read(&model.reader, body, true))?;
    respond(&requests.echo, &model.predict(&requests).await?, Predicted::of)
}

pub async fn preview(State(app): App, Name(name): Name, body: Bytes) -> Served<Response> {
    let (model, spare) = (app.registry.models.get(&name)?, &mut Vec::new());
    let requests = read(&body, spare, |body| Requests::read(&model.reader, body, false))?;
    respond(&requests.echo, &model.preview(&requests).await?, Predicted::of)
}

pub async fn learn(State(app): App, Name(name): Name, body: Bytes) -> Served<Response> {
    let (model, spare) = (app.registry.models.get(&name)?, &mut Vec::new());
    let labels = read(&body, spare, |body| Labels::read(&model.reader, body))?;
    respond(&labels.echo, &model.learn(&labels).await?, |id, learned| Outcome {
        id,
        outcome: learned.name(),
    })
}

fn read<'a, T>(
    body: &'a [u8],
    spare: &'a mut Vec<u8>,
    read: impl Fn(&'a [u8]) -> Served<T>,
) -> Served<T> {
    aside(body.len() >= LONG_BODY, || contained(|| leniently(body, spare, read)))?
}

type Id<'a> = Option<&'a RawValue>;

#[derive(Serialize)]
struct Predicted<'a> {
    id: Id<'a>,
    #[serde(serialize_with = "point")]
    prediction: &'a [f64],
    #[serde(serialize_with = "point")]
    baseline: &'a [f64],
    recorded: bool,
}

impl<'a> Predicted<'a> {
    fn of(id: Id<'a>, answer: &'a Answer) -> Self {
        let (prediction, baseline) = (answer.values(), answer.baseline());
        Self { id, prediction, baseline, recorded: answer.is_recorded() }
    }
}

/// One number, or under softmax a list.
fn point<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    if let [one] = values { one.serialize(serializer) } else { values.serialize(serializer) }
}

#[derive(Serialize)]
struct Outcome<'a> {
    id: Id<'a>,
    outcome: &'static str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Row<'a, R> {
    Taken(R),
    Rejected {
        #[serde(flatten)]
        outcome: Outcome<'a>,
        #[serde(flatten)]
        fault: &'a Fault,
    },
}

/// A single row's fault is the request's. In a list it stands in its row's place.
fn respond<'a, T, R: Serialize>(
    echo: &Echo<'a>,
    results: &'a [Served<T>],
    shown: impl Fn(Id<'a>, &'a T) -> R,
) -> Served<Response> {
    if let ([id], [result], false) = (echo.ids.as_slice(), results, echo.is_batch) {
        return Ok(reply::ok(&shown(*id, result.as_ref().map_err(Fault::clone)?)));
    }
    let rows = echo.ids.iter().zip(results).map(|(&id, result)| match result {
        Ok(value) => Row::Taken(shown(id, value)),
        Err(fault) => Row::Rejected { outcome: Outcome { id, outcome: "rejected" }, fault },
    });
    Ok(reply::ok(&rows.collect::<Vec<_>>()))
}
