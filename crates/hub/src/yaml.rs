//! Reads deepstream's YAML files, and so their JSON forms too.

use serde::de::DeserializeOwned;
use serde_saphyr::granit_parser::{Event, Parser};

use crate::config::ConfigError;

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ConfigError> {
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
