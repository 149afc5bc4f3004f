//! How a test names calls: an optional method, then the end of a path, where `*` is one segment.

pub(super) fn matches(route: &str, method: &str, path: &str) -> bool {
    let (wanted_method, tail) = route.split_once(' ').unwrap_or((method, route));
    let mut segments = path.rsplit('/');
    wanted_method == method
        && tail
            .trim_start_matches('/')
            .rsplit('/')
            .all(|wanted| segments.next().is_some_and(|given| wanted == "*" || wanted == given))
}
