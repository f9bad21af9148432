//! The `domain` condition.

use url::{Host, Url};

use crate::truth::{Breadth, Truth};
use crate::wildcard::matches;

#[derive(Debug, Clone)]
pub struct DomainPattern {
    pub source: String,
    host: String,
}

/// One spelling for each host: no case, no final dot, and an IPv4 address as such.
fn canonical(host: &Host<impl AsRef<str>>) -> String {
    match host {
        Host::Domain(name) => name.as_ref().trim_end_matches('.').to_ascii_lowercase(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => {
            address.to_ipv4_mapped().map_or_else(|| format!("[{address}]"), |it| it.to_string())
        }
    }
}

/// The host that a URL leads to.
#[derive(Debug, Clone)]
pub struct Destination {
    pub host: String,
    /// Programs disagree on where it leads, or it is no web address.
    is_dubious: bool,
}

impl Destination {
    pub fn of(text: &str) -> Option<Self> {
        let written = Url::parse(text).ok().filter(Url::has_host);
        let is_web = written.as_ref().is_some_and(|url| matches!(url.scheme(), "http" | "https"));
        let url = written
            .or_else(|| Url::parse(&format!("https://{text}")).ok().filter(|_| !text.contains("://")))?;
        let authority = text.split("://").nth(1).and_then(|rest| rest.split(['/', '?', '#']).next());
        let is_plain = authority
            .is_some_and(|it| !it.contains(|c: char| c == '\\' || c.is_whitespace() || c.is_control()));
        Some(Self { host: canonical(&url.host()?), is_dubious: !is_web || !is_plain })
    }
}

impl DomainPattern {
    pub fn parse(source: String) -> Result<Self, &'static str> {
        const HINT: &str =
            "a `domain` is a host name such as example.com or *.example.com, with no scheme, port or path";
        let is_simple = source.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._*".contains(&byte))
            && !source.starts_with(|c: char| c.is_ascii_digit());
        let host = if is_simple {
            canonical(&Host::Domain(&source))
        } else {
            let (wildcard, name) = source.strip_prefix("*.").map_or(("", &*source), |name| ("*.", name));
            match Host::parse(name) {
                Ok(host) => format!("{wildcard}{}", canonical(&host)),
                Err(_) if source.bytes().all(|byte| byte.is_ascii_digit() || b".*".contains(&byte)) => {
                    source.clone()
                }
                Err(_) => return Err(HINT),
            }
        };
        if host.contains([',', ';', '"', '\'']) {
            Err("a `domain` is one host name; write several as a list")
        } else if host.starts_with('.') {
            Err("a `domain` does not start with a dot; write *.example.com for the subdomains")
        } else if host.is_empty() {
            Err(HINT)
        } else {
            Ok(Self { source, host })
        }
    }

    /// The host, or the end of one, that every match has.
    pub fn landmark(&self) -> Option<&str> {
        Some(self.host.strip_prefix("*.").unwrap_or(&self.host)).filter(|rest| !rest.contains('*'))
    }

    /// Whether it matches every host that the other does.
    pub fn includes(&self, other: &Self, breadth: Breadth) -> bool {
        matches(&self.host, &other.host) && (breadth == Breadth::Wide || self.is_tight(&other.host))
    }

    /// Only a leading wildcard spans dots in an allow: `example.*` must not reach `example.evil.test`.
    fn is_tight(&self, host: &str) -> bool {
        self.host.rsplit('.').zip(host.rsplit('.')).all(|(pattern, label)| matches(pattern, label))
            && (self.host.starts_with('*') || self.host.matches('.').count() == host.matches('.').count())
    }

    pub fn matches(&self, destination: Option<&Destination>, breadth: Breadth) -> Truth {
        let Some(Destination { host, is_dubious }) = destination else { return Truth::Maybe };
        let is_tight = breadth == Breadth::Wide || self.is_tight(host);
        match (matches(&self.host, host) && is_tight, breadth) {
            (true, Breadth::Wide) => Truth::Yes,
            _ if *is_dubious => Truth::Maybe,
            (is_match, _) => is_match.into(),
        }
    }
}

pub fn is_dubious(destination: Option<&Destination>) -> bool {
    destination.is_none_or(|destination| destination.is_dubious)
}
