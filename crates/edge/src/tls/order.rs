//! One ACME order (RFC 8555), validated on the HTTPS port (RFC 8737), and what its failures mean.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use axum::body::Bytes;
use axum::http::Request;
use instant_acme::{
    Account, AuthorizationStatus, BodyWrapper, BytesResponse, CertificateIdentifier, ChallengeType,
    Error, HttpClient, Identifier, Key, NewOrder, Order, OrderStatus, Problem, RetryPolicy,
};
use rcgen::{CertificateParams, CustomExtension, DistinguishedName, KeyPair};
use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;
use tickseal_https::Client;

use super::storage::{AcmeStorage, Challenge};
use super::{Certificate, provider};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(90));
const ORDER_TIMEOUT: Duration = Duration::from_secs(300);

/// Gives the new key and its chain as PEM. The account is made if the authority has none for
/// `account_key`.
pub(super) async fn place(
    directory: &str,
    account_key: PrivatePkcs8KeyDer<'static>,
    names: &[String],
    replaces: Option<CertificateIdentifier<'static>>,
    certificate: &Certificate,
    storage: &dyn AcmeStorage,
) -> Result<String> {
    let work = async {
        let key = (Key::from_pkcs8_der(account_key.clone_key())?, account_key.into());
        let builder = Account::builder_with_http(Box::new(Http(Client::https()?)));
        let (account, _) = builder.create_from_key(key, directory.to_owned()).await?;
        let identifiers: Vec<_> = names.iter().cloned().map(Identifier::Dns).collect();
        let mut order = new_order(&account, &identifiers, replaces).await?;
        answer_challenges(&mut order, certificate, storage).await?;
        let (key, mut params) = (new_key()?, CertificateParams::new(names)?);
        params.distinguished_name = DistinguishedName::new();
        order.finalize_csr(params.serialize_request(&key)?.der()).await?;
        Ok(key.serialize_pem() + &order.poll_certificate(&POLLING).await?)
    };
    let outcome = tokio::time::timeout(ORDER_TIMEOUT, work).await;
    certificate.challenges.write().retain(|name, _| !names.contains(name));
    outcome.context("the authority took too long")?
}

/// Naming the certificate that it `replaces` exempts an order from rate limits (RFC 9773 §5). The
/// authority refuses that if another account ordered the old one, or another order has named it.
async fn new_order(
    account: &Account,
    identifiers: &[Identifier],
    replaces: Option<CertificateIdentifier<'static>>,
) -> Result<Order, Error> {
    if let Some(old) = replaces {
        match account.new_order(&NewOrder::new(identifiers).replaces(old)).await {
            Ok(order) => return Ok(order),
            Err(error) => tracing::debug!("ordering without naming the old certificate: {error}"),
        }
    }
    account.new_order(&NewOrder::new(identifiers)).await
}

/// P-256, which ACME accounts need, and which makes the cheapest handshakes.
pub(super) fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

async fn answer_challenges(
    order: &mut Order,
    certificate: &Certificate,
    storage: &dyn AcmeStorage,
) -> Result<()> {
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        if authorization.status == AuthorizationStatus::Pending {
            let challenge = authorization.challenge(ChallengeType::TlsAlpn01);
            let mut challenge = challenge.context("the authority does not offer TLS-ALPN-01")?;
            let name = challenge.identifier().to_string();
            let digest = challenge.key_authorization().digest().as_ref().try_into()?;
            let published = Challenge { name, digest };
            storage.publish_challenge(&published).await?;
            let response = challenge_response(&published)?;
            certificate.challenges.write().insert(published.name, response);
            challenge.set_ready().await?;
        }
    }
    let outcome = order.poll_ready(&POLLING).await;
    if let Ok(OrderStatus::Ready) = outcome {
        return Ok(());
    }
    // The order says only that it failed. The challenge says why.
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        let challenges = &authorization.refresh().await?.challenges;
        if let Some(problem) = challenges.iter().find_map(|challenge| challenge.error.clone()) {
            bail!(Error::Api(problem));
        }
    }
    Err(outcome.map_or_else(Into::into, |_| anyhow!("the authority refused without a reason")))
}

/// The certificate that shows the authority that `name` leads here.
pub(super) fn challenge_response(
    Challenge { name, digest }: &Challenge,
) -> Result<Arc<CertifiedKey>> {
    let (key, mut params) = (new_key()?, CertificateParams::new([name.to_owned()])?);
    let extension = CustomExtension::new_acme_identifier(digest);
    params.custom_extensions.push(extension);
    let chain = vec![params.self_signed(&key)?.into()];
    // Not `from_der`, whose checks refuse that critical extension.
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    Ok(CertifiedKey::new(chain, provider().key_provider.load_private_key(key)?).into())
}

/// The likely cause and its fix, with the authority's own words.
pub(super) fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(Error::Api(problem)) => {
            let detail = problem.detail.as_deref().unwrap_or("nothing more");
            format!("{}. The authority says {detail:?}", advice(problem))
        }
        Some(Error::Other(_)) => format!(
            "the authority cannot be reached ({}): check this machine's DNS, clock and outgoing \
             traffic, and --acme-directory",
            error.root_cause()
        ),
        Some(Error::Json(_)) => {
            "the answer is not ACME: the authority is down, or --acme-directory is wrong".into()
        }
        _ => format!("{error:#}"),
    }
}

/// Makes an explanation fit for the public: the link that unpauses an account has a token in its query.
pub(super) fn without_token(explanation: String) -> String {
    match explanation.split_once("?jwt=") {
        Some((start, _)) => format!("{start}\" (the server's log has the whole link)"),
        None => explanation,
    }
}

/// The kinds are those of RFC 8555 §6.7.
fn advice(problem: &Problem) -> &'static str {
    let detail = problem.detail.as_deref().unwrap_or_default();
    match problem.r#type.as_deref().and_then(|kind| kind.rsplit(':').next()).unwrap_or_default() {
        // Let's Encrypt has no kinds of their own for these two.
        _ if detail.contains("unpause") => {
            "the account is paused after many failed orders, and waiting does not end that: fix \
             what made them fail, and then open the authority's link to unpause it"
        }
        "unauthorized" if detail.contains("deactivated") => {
            "the account is deactivated: delete acme-account-key to get a new one"
        }
        "externalAccountRequired" => {
            "the authority needs an account binding, which is not supported: choose another \
             --acme-directory, or give --tls-cert and --tls-key"
        }
        "userActionRequired" => "the authority waits for you to do what it says",
        "dns" => "the name does not resolve: give it an A record with this server's address",
        "connection" | "tls" | "unauthorized" | "incorrectResponse" => {
            "this server was not found on port 443 of that name: open TCP 443 in the firewall, and \
             point the name's A and AAAA records here, with no proxy or CDN between"
        }
        "caa" => "the domain's CAA record does not allow this authority: add it there",
        "rateLimited" => {
            "there were too many orders: wait, and keep the data folder from one start to the next"
        }
        "rejectedIdentifier" => "the authority does not issue for that name: check --domain",
        _ => "the authority refused",
    }
}

struct Http(Client<BodyWrapper<Bytes>>);

impl HttpClient for Http {
    fn request(
        &self,
        request: Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, Error>> + Send>> {
        let response = tokio::time::timeout(REQUEST_TIMEOUT, self.0.send(request));
        Box::pin(async move {
            let response = response.await.map_err(|_| Error::Other("no answer".into()))?;
            Ok(response.map_err(|error| Error::Other(error.into()))?.into())
        })
    }
}
