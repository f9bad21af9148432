//! The server's certificate: one that it is given, or its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sayso_desk::{Home, write_atomically};
use sayso_team::backup::CERTIFICATE_FILE;
use url::Url;

/// Returns the certificate's fingerprint too.
pub fn load(
    home: &Home,
    given: Option<&(PathBuf, PathBuf)>,
    url: &Url,
) -> Result<(Arc<ServerConfig>, String)> {
    let own = home.path().join(CERTIFICATE_FILE);
    if given.is_none() && !own.exists() {
        create(&own, url)?;
    }
    let (chain_file, key_file) = given.map_or((&own, &own), |(chain, key)| (chain, key));
    let lacks = |file: &Path, what| format!("{} holds no {what} in PEM form", file.display());
    let chain = CertificateDer::pem_file_iter(chain_file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.with_context(|| lacks(chain_file, "certificate"))?;
    let fingerprint =
        sayso_team::fingerprint(chain.first().with_context(|| lacks(chain_file, "certificate"))?);
    let key =
        PrivateKeyDer::from_pem_file(key_file).with_context(|| lacks(key_file, "unencrypted private key"))?;
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .with_context(|| format!("the key in {} does not fit the certificate", key_file.display()))?;
    Ok((Arc::new(config), fingerprint))
}

/// Members pin it, so it is made once and does not expire.
fn create(file: &Path, url: &Url) -> Result<()> {
    let host = url.host_str().unwrap_or("localhost").trim_matches(['[', ']']);
    let mut request = rcgen::CertificateParams::new([host.to_owned()])?;
    request.distinguished_name.push(rcgen::DnType::CommonName, "Sayso shared desk");
    request.extended_key_usages.push(rcgen::ExtendedKeyUsagePurpose::ServerAuth);
    let key = rcgen::KeyPair::generate()?;
    Ok(write_atomically(file, (request.self_signed(&key)?.pem() + &key.serialize_pem()).as_bytes())?)
}
