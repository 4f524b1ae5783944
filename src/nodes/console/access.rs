//! Who gets in.

use std::net::IpAddr;

use axum::http::{HeaderMap, uri::Authority};
use subtle::ConstantTimeEq;

use crate::tokens::Tokens;

const PROXY_HEADERS: [&str; 5] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

pub struct Access {
    /// `None` while only this machine's own browsers can get here.
    tokens: Option<Tokens>,
    hosts: Vec<String>,
    /// Cookies are shared by all of a host's ports, and so by all of its robots.
    cookie_name: String,
}

impl Access {
    pub fn new(tokens: Option<Tokens>, hosts: &[String], port: u16) -> Self {
        let own_name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        // Without a token, a name that the network resolves could be pointed at loopback.
        let own_names = tokens.iter().flat_map(|_| [format!("{own_name}.local"), own_name.clone()]);
        let hosts = hosts.iter().cloned().chain(own_names).chain(["localhost".into()]).collect();
        Self { tokens, hosts, cookie_name: format!("autonomous_ai_{port}") }
    }

    /// Refuses what another site's page, or a name that was pointed here, makes a browser send.
    pub fn check_source(&self, headers: &HeaderMap, is_api: bool) -> Result<(), &'static str> {
        let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = header("host").unwrap_or_default();
        if !host.parse().is_ok_and(|authority| self.is_ours(&authority)) {
            return Err(
                "The console does not answer to this host name. Add it to the hosts parameter.",
            );
        }
        if !self.has_token() && PROXY_HEADERS.iter().any(|name| headers.contains_key(*name)) {
            return Err(
                "Behind a proxy the console needs a token. Add the proxy's name to the hosts parameter.",
            );
        }
        let origin =
            header("origin").map(|origin| origin.split_once("://").map_or("", |(_, rest)| rest));
        let is_from_elsewhere = origin.is_some_and(|origin| !origin.eq_ignore_ascii_case(host))
            || (is_api && matches!(header("sec-fetch-site"), Some("cross-site" | "same-site")));
        if is_from_elsewhere {
            Err("Requests from another site's page are refused.")
        } else {
            Ok(())
        }
    }

    pub fn admits(&self, headers: &HeaderMap) -> bool {
        let cookies = values(headers, "cookie").flat_map(|cookies| cookies.split(';'));
        let in_cookies = cookies
            .filter_map(|cookie| cookie.trim().strip_prefix(&self.cookie_name)?.strip_prefix('='));
        !self.has_token()
            || in_cookies.chain(bearers(headers)).any(|token| self.is_the_token(token))
    }

    pub fn admits_to_mcp(&self, headers: &HeaderMap) -> bool {
        self.admits(headers) || bearers(headers).any(|token| is_same(self.agents_token(), token))
    }

    pub fn has_token(&self) -> bool {
        self.tokens.is_some()
    }

    pub fn agents_token(&self) -> Option<&str> {
        self.tokens.as_ref()?.agents.as_deref()
    }

    pub fn expired_cookie(&self) -> String {
        format!("{}=; Path=/; Max-Age=0; HttpOnly; SameSite=Strict", self.cookie_name)
    }

    /// The cookie that `token` earns.
    pub fn cookie(&self, token: &str) -> Option<String> {
        let Self { cookie_name, .. } = self;
        self.is_the_token(token).then(|| {
            format!("{cookie_name}={token}; Path=/; Max-Age=2592000; HttpOnly; SameSite=Strict")
        })
    }

    fn is_the_token(&self, offered: &str) -> bool {
        is_same(self.tokens.as_ref().map(|tokens| tokens.console.as_str()), offered)
    }

    fn is_ours(&self, authority: &Authority) -> bool {
        match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || self.has_token(),
            Err(_) => self.hosts.iter().any(|host| host.eq_ignore_ascii_case(authority.host())),
        }
    }
}

fn values<'a>(headers: &'a HeaderMap, name: &'static str) -> impl Iterator<Item = &'a str> {
    headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
}

fn bearers(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    values(headers, "authorization").filter_map(|value| value.strip_prefix("Bearer "))
}

fn is_same(token: Option<&str>, offered: &str) -> bool {
    token.is_some_and(|token| token.as_bytes().ct_eq(offered.as_bytes()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn foreign_names_and_pages_are_refused() {
        let access = Access::new(None, &["robot.example".into()], 1);
        let passes =
            |pairs: &[(&'static str, &str)]| access.check_source(&headers(pairs), true).is_ok();
        for host in ["localhost:1", "127.0.0.1:1", "[::1]:1", "Robot.Example"] {
            assert!(passes(&[("host", host), ("origin", &format!("http://{host}"))]), "{host}");
        }
        for host in ["other.example:1", "localhost.other.example", "192.0.2.1:1", ""] {
            assert!(!passes(&[("host", host)]), "{host}");
        }
        for foreign in
            [("origin", "http://localhost:2"), ("origin", "null"), ("sec-fetch-site", "cross-site")]
        {
            assert!(!passes(&[("host", "localhost:1"), foreign]), "{foreign:?}");
        }
    }

    fn with_tokens() -> Access {
        Access::new(Some(Tokens { console: "secret".into(), agents: Some("agent".into()) }), &[], 1)
    }

    #[test]
    fn the_agents_token_admits_only_to_mcp_and_earns_no_cookie() {
        let access = with_tokens();
        let admissions = |name, value| {
            let headers = headers(&[(name, value)]);
            (access.admits(&headers), access.admits_to_mcp(&headers))
        };
        assert_eq!(admissions("authorization", "Bearer agent"), (false, true));
        assert_eq!(admissions("authorization", "Bearer secret"), (true, true));
        assert_eq!(admissions("authorization", "Bearer "), (false, false));
        assert_eq!(admissions("cookie", "autonomous_ai_1=agent"), (false, false));
        assert_eq!(access.cookie("agent"), None);
    }

    #[test]
    fn a_token_is_taken_as_a_cookie_or_a_bearer() {
        let access = with_tokens();
        let admits = |name, value| access.admits(&headers(&[(name, value)]));
        assert!(
            admits("cookie", "a=b; autonomous_ai_1=secret")
                && admits("authorization", "Bearer secret")
        );
        assert!(
            !admits("cookie", "autonomous_ai_1=secre")
                && !admits("cookie", "autonomous_ai_12=secret")
        );
        assert_eq!(access.cookie(""), None);
    }
}
