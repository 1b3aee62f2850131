//! `/metrics`, and the dashboard that reads it.

use serde_json::Value;

use super::harness::{TestServer, operator, request};

/// The value of a series. Other tests of this process add to the counts of refusals too.
async fn value(test: &TestServer, series: &str) -> u64 {
    let scrape = test.call(operator("GET /metrics")).await;
    let value = scrape.text().lines().find_map(|line| line.strip_prefix(series));
    value.map_or(0, |value| value.trim().parse().unwrap())
}

#[tokio::test]
async fn refusals_are_counted_by_reason() {
    let test = TestServer::start(&[]).await;
    for (line, reason) in [
        ("GET /v1/admin", "not_operator"),
        ("GET /absent.js", "no_such_page"),
        ("GET /v1/replays/00", "no_such_replay"),
        ("PUT /v1/keys", "method_not_allowed"),
    ] {
        let series = format!(r#"tickseal_refusals_total{{part="http",reason="{reason}"}}"#);
        let before = value(&test, &series).await;
        test.call(request(line)).await;
        assert!(value(&test, &series).await > before, "{series}");
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_')
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "the process's metrics come from /proc")]
async fn every_metric_and_label_that_the_dashboard_queries_is_in_a_scrape() {
    let test = TestServer::start(&[]).await;
    test.call(request("GET /absent.js")).await;
    let scrape = test.call(operator("GET /metrics")).await;

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/grafana-dashboard.json");
    let dashboard: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets = panels.iter().filter_map(|panel| panel["targets"].as_array()).flatten();
    let mut queries: Vec<_> = targets.map(|target| target["expr"].as_str().unwrap()).collect();
    queries.push(dashboard["templating"]["list"][1]["query"].as_str().unwrap());
    assert!(queries.iter().any(|query| query.contains("tickseal_refusals_total")));

    for query in queries {
        let is_metric = |word: &&str| word.starts_with("tickseal_") || word.starts_with("process_");
        let metrics: Vec<_> = words(query).filter(is_metric).collect();
        assert!(!metrics.is_empty(), "{query}");
        let grouping = query.split_once(" by (").and_then(|(_, rest)| rest.split(')').next());
        // Prometheus adds `instance` itself.
        let labels = grouping.into_iter().flat_map(|list| list.split(", "));
        let labels: Vec<_> = labels.filter(|&label| label != "instance").collect();
        for metric in metrics {
            let sample = scrape.text().lines().find(|line| words(line).next() == Some(metric));
            let sample = sample.unwrap_or_else(|| panic!("{metric} is not in the scrape"));
            for label in &labels {
                assert!(sample.contains(&format!("{label}=")), "{sample} has no {label}");
            }
        }
    }
}
