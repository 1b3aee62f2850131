//! Reads deepstream's YAML files, and so their JSON forms too.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use crate::config_error::ConfigError;
use crate::placeholders;

const AS_TEXT: &str = r"if the text itself is meant, write its $ as \u0024 within double quotes";

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ConfigError> {
    let text = &fill_placeholders(text.trim_start_matches('\u{feff}'))?;
    // YAML would read the unquoted rule `! user.data.banned` as its opposite.
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    let is_tagged = |event: &Event<'_>| event.tag().is_some_and(|tag| !tag.is_yaml_core_schema());
    if let Some((_, span)) = events.find(|(event, _)| is_tagged(event)) {
        let problem = "a value that starts with ! must be in quotes";
        return Err(ConfigError::at_line(span.start.line() as u64, problem));
    }
    let options = serde_saphyr::options! {
        // As for deepstream, `no` and `on` are words.
        strict_booleans: true,
        // The lines around an error may hold passwords.
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let problem = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        // Text copied from a web page has these, and no editor shows them.
        ConfigError(match text.lines().position(|line| line.contains('\u{a0}')) {
            Some(index) => format!("{problem}; line {} has a no-break space", index + 1),
            None => problem,
        })
    })
}

/// Fills in each `${NAME}` outside comments, and keeps every line where it is.
///
/// deepstream pastes values into the text, so a quote or a `#` in one breaks the file or cuts a
/// password short. Here each value is escaped for the scalar that it is in.
fn fill_placeholders(text: &str) -> Result<String, ConfigError> {
    // Braces are YAML syntax, so the scalars are found in a copy with letters for placeholders.
    let mut masked = text.to_owned();
    for place in placeholders::find(text) {
        masked.replace_range(place.clone(), &"x".repeat(place.len()));
    }
    if masked == text {
        return Ok(masked);
    }
    let (mut filled, mut copied) = (String::new(), 0);
    for event in Parser::new_from_str(&masked) {
        let (event, span) = event
            .map_err(|error| ConfigError::at_line(error.marker().line() as u64, error.info()))?;
        if let (Event::Scalar { style, .. }, Some(place)) = (event, span.byte_range())
            && let Some((before, source)) =
                text.get(copied..place.start).zip(text.get(place.clone()))
            && placeholders::find(source).next().is_some()
        {
            filled += before;
            filled += &fill_scalar(source, &style).map_err(|problem| {
                ConfigError::at_line(span.start.line() as u64, format!("{problem}; {AS_TEXT}"))
            })?;
            copied = place.end;
        }
    }
    Ok(filled + &text[copied..])
}

fn fill_scalar(source: &str, style: &ScalarStyle) -> Result<String, ConfigError> {
    let escape = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#);
    match style {
        ScalarStyle::DoubleQuoted { .. } => placeholders::fill(source, escape),
        ScalarStyle::SingleQuoted { .. } => {
            placeholders::fill(source, |text| text.replace('\'', "''"))
        }
        ScalarStyle::Plain { .. } => {
            // Without quotes, a variable can give a number, a boolean or a list, as in deepstream.
            let text = placeholders::fill_placeholders(source)?;
            let is_data = serde_json::from_str::<IgnoredAny>(&text).is_ok()
                || text.starts_with('[') && text.ends_with(']');
            Ok(if is_data { text } else { format!("\"{}\"", escape(&text)) })
        }
        _ => placeholders::fill_placeholders(source),
    }
}
