//! Who may log in. With no method set, anyone may, under any name. Otherwise a token is tried as a
//! JWT, then a name in the users file, and then the webhook is asked. A device login stands apart from
//! all these.

mod device;
mod jwt;
mod key_url;
mod keys;
#[cfg(test)]
mod tests;
mod users;
mod webhook;

use std::fmt::Display;
use std::net::IpAddr;
use std::num::NonZeroU32;

use axum::http::HeaderMap;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tickseal_limits::RateLimit;

use crate::client::User;
use crate::clock::now;
use crate::json::Object;
use crate::limits::{Limits, MAX_LOGIN_BYTES, is_valid_user_id};
use crate::refusal;
use device::Challenge;
pub use device::Devices;
pub use jwt::Jwt;
pub use users::{PasswordHash, Users};
pub use webhook::Webhook;

/// The ways to log in. With none, the login is open.
#[derive(Default)]
pub struct Login {
    /// Accepts `{token}`.
    pub jwt: Option<Jwt>,
    /// Accepts `{username, password}`.
    pub users: Option<Users>,
    /// Decides on whatever the others did not.
    pub webhook: Option<Webhook>,
    /// Lets in those who bring no credentials, all under the id `open`, so that none can pass for
    /// a real user.
    pub guests: bool,
    /// Lets in whoever proves a key. Like `guests`, it is not a method: it vouches for nobody.
    pub devices: Option<Devices>,
}

impl Login {
    /// Whether no method is set.
    pub fn is_open(&self) -> bool {
        self.jwt.is_none() && self.users.is_none() && self.webhook.is_none()
    }
}

/// What a client sent to log in.
struct Credentials<'a> {
    json: &'a RawValue,
    fields: Object<'a>,
}

impl<'a> Credentials<'a> {
    /// To deepstream an array is an object too.
    fn parse(data: &'a str) -> Option<Self> {
        let json: &RawValue = serde_json::from_str(data).ok()?;
        let is_array = json.get().starts_with('[');
        let fields = if is_array { Object::default() } else { Object::parse(data).ok()? };
        Some(Self { json, fields })
    }
}

/// Where a login comes from.
pub(crate) struct Caller {
    pub(crate) address: IpAddr,
    /// Kept only for a webhook, and only until the login.
    headers: Option<Box<HeaderMap>>,
    challenge: Challenge,
}

impl Caller {
    pub(crate) fn forget_headers(&mut self) {
        self.headers = None;
    }
}

pub(crate) struct Accepted {
    pub(crate) user: User,
    /// JSON text for the client.
    pub(crate) client_data: Option<String>,
    /// From a webhook: what the HTTP API's caller may log in with from now on.
    pub(crate) token: Option<Box<RawValue>>,
    /// Whether a method accepted it, as opposed to the login being open or a guest's.
    pub(crate) is_verified: bool,
}

impl Accepted {
    pub(crate) fn unverified(id: &str) -> Self {
        Self { user: User::unverified(id), client_data: None, token: None, is_verified: false }
    }

    /// Fails if `id` is empty or too long. Both kinds of data are JSON.
    fn verified<Json: Display + ?Sized>(
        id: &str,
        server_data: Option<&Json>,
        client_data: Option<&Json>,
    ) -> Option<Self> {
        let (id, authenticated) =
            (is_valid_user_id(id).then(|| id.to_owned())?, id != User::ANONYMOUS);
        Some(Self {
            user: User { id, authenticated, data: server_data.map(Json::to_string) },
            client_data: client_data.map(Json::to_string),
            token: None,
            is_verified: true,
        })
    }
}

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
#[strum(prefix = "login_", serialize_all = "snake_case")]
pub(crate) enum Refused {
    /// The data is not a JSON object.
    Malformed,
    /// The data, or its `username`, is over its limit.
    TooLarge,
    /// With the JSON text that the client is told.
    Denied(Option<String>),
    /// The address has failed too often recently.
    Throttled,
    /// The webhook gave no answer.
    Unavailable,
    /// A device could not be looked up or stored.
    NoDatabase,
    /// The address has brought too many new devices recently.
    TooManyDevices,
    /// No failure: a device is to try again, with its signature on the challenge in this JSON text.
    Challenged(String),
}

impl Refused {
    fn because(reason: &str) -> Self {
        Self::Denied(Some(json!({ "error": reason }).to_string()))
    }

    pub(crate) fn sentence(&self) -> &'static str {
        match self {
            Self::Malformed => "The login data is not usable.",
            Self::TooLarge => "The login data is over 64 KiB, or its username over 512 bytes.",
            Self::Denied(_) => "The login was refused.",
            Self::Throttled => "Too many failed logins from your address. Wait a minute.",
            Self::Unavailable => "The login service did not answer. Try again later.",
            Self::NoDatabase => "The server cannot reach its database. Try again later.",
            Self::TooManyDevices => "Too many new devices from your address. Try again later.",
            Self::Challenged(_) => "A device can log in only on the hub's WebSocket.",
        }
    }

    pub(crate) fn into_client_data(self) -> Option<String> {
        match self {
            Self::Denied(data) => data,
            Self::Challenged(data) => Some(data),
            Self::TooManyDevices => {
                Some(json!({ "error": self.sentence(), "code": "rate-limited" }).to_string())
            }
            Self::NoDatabase => {
                Some(json!({ "error": self.sentence(), "code": "unavailable" }).to_string())
            }
            other => Some(json!({ "error": other.sentence() }).to_string()),
        }
    }
}

/// Checks logins with the operator's methods, and limits each address's failures.
pub(crate) struct Authenticator {
    login: Login,
    failures: RateLimit,
}

impl Authenticator {
    pub(crate) fn new(login: Login, limits: &Limits) -> Self {
        let count = NonZeroU32::new(limits.failed_logins_per_minute).unwrap_or(NonZeroU32::MIN);
        Self { login, failures: RateLimit::per_minute(Some(count)) }
    }

    pub(crate) fn caller(&self, address: IpAddr, headers: &HeaderMap) -> Caller {
        let headers = self.login.webhook.is_some().then(|| Box::new(headers.clone()));
        Caller { address: address.to_canonical(), headers, challenge: Challenge::default() }
    }

    pub(crate) async fn check(&self, data: &str, caller: &Caller) -> Result<Accepted, Refused> {
        self.decide(data, caller).await.inspect_err(|refused| {
            if !matches!(refused, Refused::Challenged(_)) {
                refusal::count(refused);
            }
        })
    }

    async fn decide(&self, data: &str, caller: &Caller) -> Result<Accepted, Refused> {
        if data.len() > MAX_LOGIN_BYTES {
            return Err(Refused::TooLarge);
        }
        let credentials = Credentials::parse(data).ok_or(Refused::Malformed)?;
        let device = credentials.fields.raw(device::FIELD);
        if self.login.is_open() && device.is_none() {
            let id = credentials.fields.get("username").as_ref().and_then(as_id);
            let id = id.as_deref().unwrap_or(User::ANONYMOUS);
            let accepted = is_valid_user_id(id).then(|| Accepted::unverified(id));
            return self.unless_reserved(accepted.ok_or(Refused::TooLarge)?);
        }
        let outcome = match (device, &self.login.devices) {
            _ if self.failures.is_exhausted(caller.address, now()) => Err(Refused::Throttled),
            (None, _) => {
                self.ask_methods(&credentials, caller).await.and_then(|it| self.unless_reserved(it))
            }
            (Some(claim), Some(devices)) => {
                devices.check(claim, &caller.challenge, caller.address).await
            }
            (Some(_), None) => Err(Refused::because(
                "This server takes no device logins. It needs --device-logins.",
            )),
        };
        let is_guest = self.login.guests && credentials.fields.keys().all(|key| key == "username");
        match outcome {
            Err(_) if is_guest => return Ok(Accepted::unverified(User::ANONYMOUS)),
            Err(Refused::Denied(_)) => self.failures.spend(caller.address, 1, now()),
            _ => {}
        }
        outcome
    }

    fn unless_reserved(&self, accepted: Accepted) -> Result<Accepted, Refused> {
        if device::is_reserved(&accepted.user.id, self.login.devices.is_some()) {
            return Err(Refused::because("This id is reserved for device logins."));
        }
        Ok(accepted)
    }

    async fn ask_methods(
        &self,
        credentials: &Credentials<'_>,
        caller: &Caller,
    ) -> Result<Accepted, Refused> {
        let text = |key| credentials.fields.get::<String>(key);
        let mut refused = Refused::because("This server needs credentials.");
        if let (Some(jwt), Some(token)) = (&self.login.jwt, text("token")) {
            match jwt.check(&token).await {
                Ok(accepted) => return Ok(accepted),
                Err(reason) => refused = Refused::because(reason),
            }
        }
        if let (Some(users), Some(name), Some(password)) =
            (&self.login.users, text("username"), text("password"))
        {
            match users.check(&name, &password).await {
                Some(accepted) => return Ok(accepted),
                // The webhook gets no say over a user of the file.
                None if users.knows(&name) => return Err(Refused::Denied(None)),
                None => refused = Refused::Denied(None),
            }
        }
        match &self.login.webhook {
            Some(webhook) => webhook.check(credentials, caller).await,
            None => Err(refused),
        }
    }
}

fn as_id(value: &Value) -> Option<String> {
    match value {
        Value::String(name) if !name.is_empty() => Some(name.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
