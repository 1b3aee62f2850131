//! Makes the hub's login from its settings.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use tickseal_hub::{Devices, Jwt, Login, Users, Webhook};
use tickseal_store::Store;

use super::files;
use crate::config::hub::LoginConfig;
use crate::context::Context;

pub(super) const METHODS: &str = "add --users-file, --login-webhook, --jwt-secret or --jwt-keys";

/// An incomplete login method stops the start, since the login would otherwise be open. clap cannot
/// check that, because it does not count a value from the settings file as given.
pub(super) async fn load(config: LoginConfig, context: &Context, store: &Store) -> Result<Login> {
    let mut jwt = match (config.jwt_secret, config.jwt_keys) {
        (Some(_), Some(_)) => bail!("give --jwt-secret or --jwt-keys, not both"),
        (Some(secret), None) => Some(Jwt::with_secret(&secret).context("--jwt-secret")?),
        (None, Some(path)) => Some(load_keys(path, context).await?),
        (None, None) => None,
    };
    match &mut jwt {
        Some(jwt) => (jwt.issuer, jwt.audience) = (config.jwt_issuer, config.jwt_audience),
        None if config.jwt_issuer.is_some() || config.jwt_audience.is_some() => {
            bail!("--jwt-issuer and --jwt-audience need --jwt-secret or --jwt-keys");
        }
        None => {}
    }
    let users = match (config.users_file, config.users_hash) {
        (Some(path), hash) => {
            Some(files::load(path, move |text| Users::parse(text, hash), Users::replace, context)?)
        }
        (None, Some(_)) => bail!("--users-hash needs --users-file"),
        (None, None) => None,
    };
    let webhook = config.login_webhook.as_deref().map(Webhook::new).transpose();
    let new_devices = context.rate_limits.then_some(config.max_new_devices);
    Ok(Login {
        jwt,
        users,
        webhook: webhook.context("--login-webhook")?,
        guests: config.allow_guests,
        devices: config.device_logins.then(|| Devices::new(store.clone(), new_devices)),
    })
}

async fn load_keys(source: PathBuf, context: &Context) -> Result<Jwt> {
    let Some(url) = source.to_str().filter(|text| text.contains("://")) else {
        return files::load(source, Jwt::with_public_keys, Jwt::replace_keys, context);
    };
    let jwt = Jwt::with_key_url(url).await.context("--jwt-keys")?;
    let (current, mut reloads) = (jwt.clone(), context.reloads.subscribe());
    context.supervisor.spawn("jwt key reload", async move {
        loop {
            reloads.next().await;
            current.refresh_keys().await;
        }
    });
    Ok(jwt)
}
