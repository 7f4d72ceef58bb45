//! Making, reading and removing models.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use noworse_io::{ModelFile, Settings};
use serde_json::{Map, Value};

use super::bodies::{Deleted, ModelNames, ShadowSwitch};
use super::reply::{self, Named};
use super::{App, PathName, PutOptions, upload};
use crate::api_error::{ApiError, ApiResult, catch_panic};
use crate::model::ServedModel;
use crate::wire::decode;

/// The settings that only a replay takes, each with what it must be here.
pub const REFUSED_OPTIONS: [(&str, &str); 2] = [
    ("labels", "left out: the service reads no files, and takes labels through learn"),
    ("baseline_rows", "left out: fit the baseline in a replay, and upload that model"),
];

pub async fn list(State(app): App) -> Response {
    let names: Vec<String> = app.registry.models.all().into_iter().map(|(name, _)| name).collect();
    reply::ok(&ModelNames { models: names })
}

pub async fn summary(State(app): App, PathName(name): PathName) -> ApiResult<Response> {
    described(StatusCode::OK, &name, &app.registry.models.get(&name)?).await
}

pub async fn put(
    State(app): App,
    PathName(name): PathName,
    put: PutOptions,
    body: Bytes,
) -> ApiResult<Response> {
    let mut shadow = None;
    let mut file = if put.is_file {
        upload(&body, |file: &mut ModelFile| {
            file.model.go_live();
            if !put.moved {
                file.model.forfeit_savings();
            }
            file.review();
        })?
    } else {
        tokio::task::block_in_place(|| catch_panic(|| from_options(decode(&body)?, &mut shadow)))??
    };
    drop(body);
    let old = app.registry.models.get(&name).ok();
    // A `PUT` with the same options changes nothing. It is a retry, or a script that runs at every
    // deployment.
    if let Some(old) = old.as_ref().filter(|_| !put.is_file && !put.replace) {
        let is_alike = |old: &ModelFile| {
            old.model.options() == file.model.options() && old.schema.roles == file.schema.roles
        };
        if old.read(is_alike).await? {
            return described(StatusCode::OK, &name, old).await;
        }
    }
    // A replacement must not start serving corrections by surprise.
    if let Some(old) = old.as_ref().filter(|_| shadow.is_none())
        && old.read(|old| old.model.is_shadow()).await.unwrap_or(false)
    {
        file.model.set_shadow(true);
    }
    let model = app.registry.put_model(&name, file, put.replace)?;
    described(if old.is_some() { StatusCode::OK } else { StatusCode::CREATED }, &name, &model).await
}

/// `shadow` gets that option, if it is given.
fn from_options(options: Map<String, Value>, shadow: &mut Option<bool>) -> ApiResult<ModelFile> {
    for (name, why) in REFUSED_OPTIONS {
        if options.get(name).is_some_and(|value| !value.is_null()) {
            return Err(ApiError::field(name, why));
        }
    }
    let settings = Settings::new(options)?;
    *shadow = settings.shadow;
    let mut file = settings.new_model()?;
    file.model.go_live();
    Ok(file)
}

pub async fn delete(State(app): App, PathName(name): PathName) -> ApiResult<Response> {
    app.registry.delete_model(&name)?;
    Ok(reply::ok(&Deleted { deleted: name }))
}

pub async fn download(State(app): App, PathName(name): PathName) -> ApiResult<Response> {
    Ok(reply::file(&name, "model", app.registry.models.get(&name)?.download().await?))
}

pub async fn set(State(app): App, PathName(name): PathName, body: Bytes) -> ApiResult<Response> {
    let model = app.registry.models.get(&name)?;
    model.set(decode(&body)?).await?;
    described(StatusCode::OK, &name, &model).await
}

pub async fn set_shadow(
    State(app): App,
    PathName(name): PathName,
    body: Bytes,
) -> ApiResult<Response> {
    let model = app.registry.models.get(&name)?;
    model.set_shadow(decode::<ShadowSwitch>(&body)?.shadow).await?;
    described(StatusCode::OK, &name, &model).await
}

async fn described(
    status: StatusCode,
    name: &str,
    model: &Arc<ServedModel>,
) -> ApiResult<Response> {
    Ok(reply::json(status, &Named { name, value: model.read(ModelFile::review).await? }))
}
