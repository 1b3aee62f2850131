//! Recognises the operator's token.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{FromRequestParts, OptionalFromRequestParts};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use subtle::ConstantTimeEq;

use super::error::ApiError;

#[derive(Clone)]
pub(super) struct Token(Arc<str>);

/// Lets the routes under it extract [`Operator`].
pub(super) fn layer(token: &str) -> Extension<Token> {
    Extension(Token(token.into()))
}

/// A handler that takes this runs only for a request with the operator's token.
pub(super) struct Operator;

impl Operator {
    fn of(request: &Parts) -> Option<Self> {
        let Token(token) = request.extensions.get()?;
        let (scheme, given) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let is_right = bool::from(given.trim().as_bytes().ct_eq(token.as_bytes()));
        (scheme.eq_ignore_ascii_case("bearer") && is_right).then_some(Self)
    }

    pub(super) fn refusal() -> ApiError {
        let message = "send \"Authorization: Bearer\" with the operator's token, which is \
                       operator-token in the data folder unless --operator-token sets it";
        ApiError::new(StatusCode::UNAUTHORIZED, "not_operator", message)
    }
}

impl<S: Sync> FromRequestParts<S> for Operator {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Self::of(request).ok_or_else(Self::refusal)
    }
}

impl<S: Sync> OptionalFromRequestParts<S> for Operator {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Option<Self>, Infallible> {
        Ok(Self::of(request))
    }
}
