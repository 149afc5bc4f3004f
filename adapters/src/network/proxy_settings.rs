//! What the proxy variables say. They are read once, and every client and program is given the
//! result, since each library and each program reads the variables in its own way.

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use itertools::Itertools;
use secrecy::SecretString;
use url::Url;

use super::{Network, is_loopback};
use crate::{Finding, Level};

pub(crate) const LOOPBACK: &str = "localhost,127.0.0.1,::1";

pub(super) struct ProxySettings {
    https: Option<Setting>,
    http: Option<Setting>,
    /// The hosts that are reached directly.
    exempt: String,
    matcher: Matcher,
}

struct Setting {
    variable: String,
    /// `None` if the value is no address.
    proxy: Option<Proxy>,
}

struct Proxy {
    scheme: String,
    /// The name and password as they were typed, and then percent-encoded.
    login: Option<[String; 2]>,
    /// The host, with its port.
    place: String,
}

impl ProxySettings {
    /// `variable` looks one up. An empty one counts as not set.
    pub(super) fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |name: &str| {
            [name.to_owned(), name.to_lowercase()].into_iter().find_map(|name| {
                let value = variable(&name)?.trim().to_owned();
                (!value.is_empty()).then_some((name, value))
            })
        };
        let listed = first("NO_PROXY").unwrap_or_default().1;
        let mut exempt = Vec::from_iter(listed.split(',').map(str::trim));
        let [https, http] = ["HTTPS_PROXY", "HTTP_PROXY"].map(|name| {
            let (variable, value) = first(name).or_else(|| first("ALL_PROXY"))?;
            (!exempt.contains(&"*")).then(|| Setting { variable, proxy: Proxy::parse(&value) })
        });
        // A proxy on another machine cannot reach the servers of this one, such as Ollama.
        let mut proxies = https.iter().chain(&http).filter_map(|it| it.proxy.as_ref());
        if proxies.any(|proxy| !is_loopback(&format!("http://{}", proxy.place))) {
            exempt.push(LOOPBACK);
        }
        exempt.retain(|host| !host.is_empty());
        let exempt = exempt.join(",");
        let [for_https, for_http] = [&https, &http].map(|it| url_of(it).unwrap_or_default());
        let matcher = Matcher::builder().https(for_https).http(for_http).no(&exempt).build();
        Self { https, http, exempt, matcher }
    }

    pub(super) fn of(&self, target: &str) -> Option<Intercept> {
        self.matcher.intercept(&target.parse().ok()?)
    }

    pub(super) fn apply(&self, builder: reqwest::ClientBuilder) -> reqwest::ClientBuilder {
        let https = url_of(&self.https).and_then(|url| reqwest::Proxy::https(url).ok());
        let http = url_of(&self.http).and_then(|url| reqwest::Proxy::http(url).ok());
        https.into_iter().chain(http).fold(builder.no_proxy(), |builder, proxy| {
            builder.proxy(proxy.no_proxy(reqwest::NoProxy::from_string(&self.exempt)))
        })
    }

    /// For another program. Some read the names only in upper case, and some only in lower.
    pub(super) fn variables(&self) -> Vec<(&'static str, String)> {
        let values = [
            (["HTTPS_PROXY", "https_proxy"], url_of(&self.https)),
            (["HTTP_PROXY", "http_proxy"], url_of(&self.http)),
            (["NO_PROXY", "no_proxy"], Some(self.exempt.clone()).filter(|it| !it.is_empty())),
        ];
        let set = values.into_iter().filter_map(|(names, value)| Some((names, value?)));
        set.flat_map(|(names, value)| names.map(|name| (name, value.clone()))).collect()
    }

    fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.https.iter().chain(&self.http)
    }
}

fn url_of(setting: &Option<Setting>) -> Option<String> {
    let Proxy { scheme, login, place } = setting.as_ref()?.proxy.as_ref()?;
    let login = login.as_ref().map(|[_, encoded]| format!("{encoded}@")).unwrap_or_default();
    Some(format!("{scheme}://{login}{place}"))
}

impl Proxy {
    /// A password may hold signs such as `@` and `/` as they are, since the host holds no `@`.
    fn parse(value: &str) -> Option<Self> {
        let is_scheme = |(it, _): &(&str, &str)| it.chars().all(|c| c.is_ascii_alphanumeric());
        let (scheme, rest) = value.split_once("://").filter(is_scheme).unwrap_or(("http", value));
        let (typed, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        let place = place.trim_end_matches('/');
        let mut url = Url::parse(&format!("http://{place}")).ok()?;
        if url.path() != "/" || url.query().or(url.fragment()).is_some() {
            return None;
        }
        let (user, password) = typed.split_once(':').unwrap_or((typed, ""));
        url.set_username(user).and(url.set_password(Some(password))).ok()?;
        let encoded = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let login = (!typed.is_empty()).then(|| [typed.to_owned(), encoded]);
        Some(Self { scheme: scheme.to_lowercase(), login, place: place.into() })
    }
}

impl Network {
    pub(crate) fn proxy_variables(&self) -> Vec<(&'static str, String)> {
        self.0.proxies.variables()
    }

    /// Each with its variable. A password alone may be a common word, so its user stays before it.
    pub fn proxy_logins(&self) -> Vec<(String, SecretString)> {
        let logins = self.0.proxies.settings().filter_map(|Setting { variable, proxy }| {
            let forms = proxy.as_ref()?.login.as_ref()?.iter().filter(|it| it.contains(':'));
            Some(forms.map(move |login| (variable.clone(), login.as_str().into())))
        });
        logins.flatten().collect()
    }

    /// For `doctor`. A value that is no address would be passed over in silence.
    pub fn check_proxy(&self) -> Vec<Finding> {
        let check = |Setting { variable, proxy }: &Setting| match proxy {
            Some(Proxy { scheme, place, .. }) if ["http", "https"].contains(&scheme.as_str()) => {
                Level::Ok.of("Network", format!("{variable} names the proxy {place}."))
            }
            _ => {
                let remedy = "Write it as http://host:3128, or http://user:password@host:3128.";
                let text = format!("{variable} is not the address of an HTTP proxy. {remedy}");
                Level::Failure.of("Network", text)
            }
        };
        self.0.proxies.settings().map(check).dedup_by(|a, b| a.text == b.text).collect()
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use proptest::prelude::*;
    use tollgate_cases::cases;

    use super::*;

    fn read(set: &[(&str, &str)]) -> ProxySettings {
        ProxySettings::read(|name| set.iter().find(|it| it.0 == name).map(|it| it.1.into()))
    }

    fn proxy_for(set: &[(&str, &str)], target: &str) -> Option<String> {
        read(set).of(target).map(|proxy| proxy.uri().to_string())
    }

    #[test]
    fn an_empty_variable_gives_way_to_the_next() {
        let set = [("HTTPS_PROXY", " "), ("https_proxy", "a:1"), ("ALL_PROXY", "HTTP://b:2/")];
        assert_eq!(proxy_for(&set, "https://x.example").unwrap(), "http://a:1/");
        assert_eq!(proxy_for(&set, "http://x.example").unwrap(), "http://b:2/");
    }

    #[test]
    fn a_star_exempts_addresses_too() {
        let set = [("ALL_PROXY", "a:1"), ("no_proxy", "x.example, *")];
        assert_eq!(proxy_for(&set, "https://10.1.2.3"), None);
        assert!(read(&set).variables().iter().all(|it| it.0.eq_ignore_ascii_case("no_proxy")));
    }

    #[test]
    fn this_machine_is_reached_only_through_a_proxy_on_it() {
        for target in ["http://localhost:11434", "http://127.0.0.1:1", "https://[::1]:1"] {
            assert_eq!(proxy_for(&[("ALL_PROXY", "proxy.example:1")], target), None);
            assert!(proxy_for(&[("ALL_PROXY", "localhost:1")], target).is_some());
        }
    }

    #[test]
    fn programs_get_both_spellings_and_the_port_as_it_was_written() {
        let given = read(&[("HTTP_PROXY", "127.0.0.1:80")]).variables();
        let url = String::from("http://127.0.0.1:80");
        assert_eq!(given, [("HTTP_PROXY", url.clone()), ("http_proxy", url)]);
    }

    proptest! {
        #![proptest_config(cases(512))]

        #[test]
        fn a_password_arrives_as_it_was_typed(password in "[ -$&-~가]{1,12}") {
            let value = format!("http://shop:{password}@proxy.example:3128");
            let proxy = read(&[("HTTPS_PROXY", &value)]).of("https://x.example").unwrap();
            let login = BASE64_STANDARD.encode(format!("shop:{password}"));
            prop_assert_eq!(proxy.basic_auth().unwrap(), &format!("Basic {login}"));
            prop_assert_eq!(proxy.uri(), "http://proxy.example:3128/");
        }

        #[test]
        fn no_value_puts_a_login_into_the_proxys_address(value in "[a-c1:/@#?%\\[\\] ]{0,16}") {
            let proxy = proxy_for(&[("HTTPS_PROXY", &value)], "https://x.example");
            prop_assert!(!proxy.unwrap_or_default().contains('@'));
        }
    }
}
