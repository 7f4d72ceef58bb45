//! Making, reading and removing tuners, and their rounds.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use noworse::tuner::Tuner;
use noworse_io::store::to_bytes;
use serde_json::{Map, Value};

use super::bodies::{Deleted, FrozenSwitch, LossReport, TrialReply, TunerNames, TunerSpace};
use super::reply::{self, Named};
use super::{App, PathName, PutOptions, upload};
use crate::api_error::{ApiError, ApiResult, ErrorCode, catch_panic};
use crate::tuner::ServedTuner;
use crate::wire::{decode, decode_object};

pub async fn list(State(app): App) -> Response {
    let names: Vec<String> = app.registry.tuners.all().into_iter().map(|(name, _)| name).collect();
    reply::ok(&TunerNames { tuners: names })
}

pub async fn summary(State(app): App, PathName(name): PathName) -> ApiResult<Response> {
    described(StatusCode::OK, &name, &*app.registry.tuners.get(&name)?)
}

pub async fn put(
    State(app): App,
    PathName(name): PathName,
    put: PutOptions,
    body: Bytes,
) -> ApiResult<Response> {
    let tuner = if put.is_file {
        upload(&body, |tuner: &mut Tuner| _ = (tuner.summary(), tuner.clone().ask()))?
    } else {
        catch_panic(|| from_options(decode(&body)?))??
    };
    let old = app.registry.tuners.get(&name).ok();
    if let Some(old) = old.as_ref().filter(|_| !put.is_file && !put.replace)
        && old.read(|old| (old.options(), old.space()) == (tuner.options(), tuner.space()))?
    {
        return described(StatusCode::OK, &name, old);
    }
    let tuner = app.registry.put_tuner(&name, tuner, put.replace)?;
    described(if old.is_some() { StatusCode::OK } else { StatusCode::CREATED }, &name, &tuner)
}

fn from_options(mut options: Map<String, Value>) -> ApiResult<Tuner> {
    let TunerSpace { space } = decode_object(options.remove_entry("space").into_iter().collect())?;
    Ok(Tuner::new(space, decode_object(options)?)?)
}

pub async fn delete(State(app): App, PathName(name): PathName) -> ApiResult<Response> {
    app.registry.delete_tuner(&name)?;
    Ok(reply::ok(&Deleted { deleted: name }))
}

pub async fn download(State(app): App, PathName(name): PathName) -> ApiResult<Response> {
    Ok(reply::file(&name, "tuner", app.registry.tuners.get(&name)?.read(to_bytes)?))
}

pub async fn set_frozen(
    State(app): App,
    PathName(name): PathName,
    body: Bytes,
) -> ApiResult<Response> {
    let tuner = app.registry.tuners.get(&name)?;
    tuner.set_frozen(app.registry.store(), decode::<FrozenSwitch>(&body)?.frozen)?;
    described(StatusCode::OK, &name, &tuner)
}

/// If the round cannot be recorded, it gives the defaults, which risk nothing.
pub async fn ask(State(app): App, PathName(name): PathName) -> ApiResult<Response> {
    let tuner = app.registry.tuners.get(&name)?;
    let (id, params, is_default) = match tuner.ask(app.registry.store()) {
        Err(ApiError { code: ErrorCode::Unavailable, .. }) => {
            (None, tuner.read(|tuner| tuner.space().defaults())?, true)
        }
        asked => asked.map(|trial| (Some(trial.id), trial.params, trial.is_default))?,
    };
    Ok(reply::ok(&TrialReply { id, params, is_default, recorded: id.is_some() }))
}

pub async fn tell(State(app): App, PathName(name): PathName, body: Bytes) -> ApiResult<Response> {
    let (tuner, report) = (app.registry.tuners.get(&name)?, decode::<LossReport>(&body)?);
    let id = report.id.as_u64().or_else(|| report.id.as_str()?.parse().ok());
    let id = id.ok_or_else(|| ApiError::field("id", "the number that ask gave"))?;
    let loss = report.loss.unwrap_or(f64::NAN);
    Ok(reply::ok(&tuner.tell(app.registry.store(), id, loss, report.baseline_loss)?))
}

fn described(status: StatusCode, name: &str, tuner: &ServedTuner) -> ApiResult<Response> {
    Ok(reply::json(status, &Named { name, value: tuner.read(Tuner::summary)? }))
}
