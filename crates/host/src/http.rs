//! The one HTTP client.

use std::sync::Arc;

use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

#[expect(deprecated, reason = "the other provider is several times the size, which every hook would pay for")]
pub fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Settings for an agent that trusts what the system trusts, or what `SSL_CERT_FILE` names.
pub fn config() -> ConfigBuilder<AgentScope> {
    let found = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = found.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crypto())
        .root_certs(RootCerts::new_with_certs(&roots));
    plain_config().tls_config(tls.build())
}

/// For `http://` alone, which spares reading the system's certificates.
pub(crate) fn plain_config() -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder().user_agent(concat!("leftoff/", env!("CARGO_PKG_VERSION")))
}
