//! deepstream's permissions, called Valve: rules by name pattern, in a subset of JavaScript.
//!
//! `file` reads the YAML, `parser` turns each rule into an `expression` or refuses it, and
//! `evaluate` works it out on `value`s that behave as JavaScript's do. A rule has no loops and
//! reaches nothing but what its [`Question`] offers.

mod evaluate;
mod expression;
mod file;
mod parser;
mod value;

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;

use regex_automata::meta::Regex;
use tickseal_store::unix_millis;

use crate::cache::Cache;
use crate::client::User;
use crate::document::{self, EMPTY};
use crate::limits::is_valid_name;
use crate::reloadable::Reloadable;
use crate::wire::{RecordAction, RecordMessage};
use expression::{Expression, Variable};
use value::Value;

/// What a rule can allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Right {
    Create,
    Read,
    Write,
    Delete,
    ListenToRecords,
    Notify,
    Publish,
    Subscribe,
    ListenToEvents,
    Provide,
    Request,
    Presence,
}

impl Right {
    /// Whether it lets a client change or provide what has a name, and not only read it.
    pub(crate) fn changes_things(self) -> bool {
        !matches!(self, Self::Read | Self::Subscribe | Self::Request | Self::Presence)
    }
}

/// Why a rule has no result.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// JavaScript would have thrown, as for a property of `undefined`.
    Thrown,
    /// It refers to this record, which is not in memory.
    Missing(String),
}

impl From<serde_json::Error> for Stop {
    fn from(_: serde_json::Error) -> Self {
        Self::Thrown
    }
}

/// As much of a message as a rule can see.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Record(&'a RecordMessage),
    Other { action: i32, data: Option<&'a str> },
}

/// May this user do this to this name?
pub(crate) struct Question<'a> {
    pub(crate) right: Right,
    pub(crate) name: &'a str,
    /// The protocol's number for what is being done.
    pub(crate) action: i32,
    pub(crate) user: &'a User,
    pub(crate) subject: Subject<'a>,
    pub(crate) cache: &'a Cache,
    /// Grows by the size of each record, and of the user, whenever the rule refers to it.
    pub(crate) bytes_read: &'a Cell<usize>,
}

struct Rule {
    pattern: Regex,
    expression: Expression,
}

/// The rules of a permissions file. Clones share them.
#[derive(Clone)]
pub struct Permissions {
    /// For each right, in the order of their precedence.
    rules: Reloadable<HashMap<Right, Vec<Rule>>>,
}

impl Permissions {
    /// Takes the rules of `new`, for all later messages.
    pub fn replace(&self, new: Self) {
        self.rules.set(new.rules.get());
    }

    /// Without a rule for it, nothing is allowed.
    pub(crate) fn allow(&self, question: &Question<'_>) -> Result<bool, Stop> {
        let all = self.rules.get();
        let mut rules = all.get(&question.right).into_iter().flatten();
        let Some(rule) = rules.find(|rule| rule.pattern.is_match(question.name)) else {
            return Ok(false);
        };
        let scope = Scope { question, rule, user: OnceCell::new(), written: OnceCell::new() };
        Ok(scope.evaluate(&rule.expression)?.is_truthy())
    }
}

/// One rule's variables. Each is worked out only if the rule comes to it.
struct Scope<'a> {
    question: &'a Question<'a>,
    rule: &'a Rule,
    user: OnceCell<String>,
    /// The record as a write would leave it.
    written: OnceCell<Option<String>>,
}

impl Scope<'_> {
    fn variable(&self, variable: &Variable) -> Result<Value<'_>, Stop> {
        let Question { name, action, user, subject, cache, .. } = self.question;
        match variable {
            Variable::Name => Ok(Value::String((*name).into())),
            Variable::Action => Ok(Value::Number((*action).into())),
            Variable::Now => Ok(Value::Number(unix_millis() as f64)),
            Variable::User => self.read(self.user.get_or_init(|| {
                let (id, data) =
                    (serde_json::json!(user.id), user.data.as_deref().unwrap_or("null"));
                format!(r#"{{"id":{id},"isAuthenticated":{},"data":{data}}}"#, user.authenticated)
            })),
            Variable::Data => self.data(),
            Variable::OldData => match (cache.get(name), subject) {
                (Some(record), _) => self.read(&record.data),
                // By the time that it is read, it has been created.
                (None, Subject::Record(request))
                    if request.action() == RecordAction::SubscribeCreateAndRead =>
                {
                    Value::from_json(EMPTY)
                }
                (None, _) => Ok(Value::Null),
            },
            Variable::Path(group) => {
                let mut captures = self.rule.pattern.create_captures();
                self.rule.pattern.captures(*name, &mut captures);
                Ok(Value::captured(name, captures.get_group_by_name(group)))
            }
        }
    }

    fn data(&self) -> Result<Value<'_>, Stop> {
        let Question { name, subject, cache, .. } = self.question;
        let text = match subject {
            Subject::Other { data, .. } => *data,
            Subject::Record(request) => {
                let current = cache.get(name).map_or(EMPTY, |record| &record.data);
                let written = || document::after_write(request, current).ok().map(String::from);
                Some(self.written.get_or_init(written).as_deref().ok_or(Stop::Thrown)?)
            }
        };
        text.map_or(Ok(Value::Undefined), Value::from_unchecked_json)
    }

    /// `_(name)`. It ignores the permissions of the record that it reads, as deepstream's does.
    fn record(&self, name: &str) -> Result<Value<'_>, Stop> {
        let cache = self.question.cache;
        if is_valid_name(name) && !cache.is_loaded(name) {
            return Err(Stop::Missing(name.to_owned()));
        }
        cache.get(name).map_or(Ok(Value::Null), |record| self.read(&record.data))
    }

    fn read<'a>(&self, json: &'a str) -> Result<Value<'a>, Stop> {
        self.question.bytes_read.update(|bytes| bytes + json.len());
        Value::from_json(json)
    }
}
