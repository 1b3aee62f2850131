//! The flags that say who may log in.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use tickseal_hub::{Jwt, Login, PasswordHash, Users, Webhook};

use super::files::load;
use crate::serve::Reloads;

pub(super) const METHODS: &str = "add --users-file, --login-webhook, --jwt-secret or --jwt-keys";

#[derive(clap::Args)]
#[group(id = "login")]
pub(super) struct Args {
    /// deepstream's users.yml. Without a way to log in, anyone may, under any name
    #[arg(long, value_name = "FILE")]
    users_file: Option<PathBuf>,

    /// How its passwords were hashed, such as md5:100:32 [default: they are plain text]
    #[arg(long, value_name = "DIGEST:ITERATIONS:LENGTH")]
    users_hash: Option<PasswordHash>,

    /// A service that decides on each login, as for deepstream's HTTP authentication
    #[arg(long, value_name = "URL")]
    login_webhook: Option<String>,

    /// Accept JSON Web Tokens that are signed with this secret
    #[arg(long, value_name = "SECRET")]
    jwt_secret: Option<String>,

    /// Accept JSON Web Tokens by these public keys, in PEM or as a JSON Web Key Set. A URL is fetched
    /// again as its keys rotate
    #[arg(long, value_name = "FILE_OR_URL")]
    jwt_keys: Option<PathBuf>,

    /// The iss that a token must have
    #[arg(long, value_name = "ISSUER")]
    jwt_issuer: Option<String>,

    /// The aud that a token must have
    #[arg(long, value_name = "AUDIENCE")]
    jwt_audience: Option<String>,

    /// Also let in clients without credentials, unauthenticated and all under the id "open"
    #[arg(long)]
    allow_guests: bool,
}

impl Args {
    /// Half a method stops the start, or it would leave the login open. That is checked here and
    /// not by clap, which does not count a value from the configuration file as given.
    pub(super) async fn load(self, reloads: &Reloads) -> Result<Login> {
        let mut jwt = match (self.jwt_secret, self.jwt_keys) {
            (Some(_), Some(_)) => bail!("give --jwt-secret or --jwt-keys, not both"),
            (Some(secret), None) => Some(Jwt::with_secret(&secret).context("--jwt-secret")?),
            (None, Some(path)) => Some(load_keys(path, reloads).await?),
            (None, None) => None,
        };
        match &mut jwt {
            Some(jwt) => (jwt.issuer, jwt.audience) = (self.jwt_issuer, self.jwt_audience),
            None if self.jwt_issuer.is_some() || self.jwt_audience.is_some() => {
                bail!("--jwt-issuer and --jwt-audience need --jwt-secret or --jwt-keys");
            }
            None => {}
        }
        let users = match (self.users_file, self.users_hash) {
            (Some(path), hash) => {
                Some(load(path, move |text| Users::parse(text, hash), Users::replace, reloads)?)
            }
            (None, Some(_)) => bail!("--users-hash needs --users-file"),
            (None, None) => None,
        };
        let webhook = self.login_webhook.as_deref().map(Webhook::new).transpose();
        Ok(Login {
            jwt,
            users,
            webhook: webhook.context("--login-webhook")?,
            guests: self.allow_guests,
        })
    }
}

async fn load_keys(source: PathBuf, reloads: &Reloads) -> Result<Jwt> {
    let Some(url) = source.to_str().filter(|text| text.contains("://")) else {
        return load(source, Jwt::with_public_keys, Jwt::replace_keys, reloads);
    };
    let jwt = Jwt::with_key_url(url).await.context("--jwt-keys")?;
    let (shared, mut reloads) = (jwt.clone(), reloads.clone());
    tokio::spawn(async move {
        while reloads.next().await {
            shared.refresh_keys().await;
        }
    });
    Ok(jwt)
}
