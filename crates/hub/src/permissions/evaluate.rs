//! Works out a rule.

use std::cmp::Ordering;

use regex_automata::meta::Regex;

use super::expression::{Access, Binary, Expression, Link, Unary};
use super::value::Value;
use super::{Scope, Stop};
use crate::javascript::is_space;

type Outcome<'a> = Result<Value<'a>, Stop>;

impl Scope<'_> {
    pub(super) fn evaluate<'a>(&'a self, expression: &'a Expression) -> Outcome<'a> {
        match expression {
            Expression::Undefined => Ok(Value::Undefined),
            Expression::Null => Ok(Value::Null),
            Expression::Bool(value) => Ok(Value::Bool(*value)),
            Expression::Number(number) => Ok(Value::Number(*number)),
            Expression::String(text) => Ok(Value::String(text.into())),
            Expression::List(items) => items
                .iter()
                .map(|item| self.evaluate(item))
                .collect::<Result<_, _>>()
                .map(Value::List),
            Expression::Variable(variable) => self.variable(variable),
            Expression::Record(name) => match self.evaluate(name)? {
                Value::String(name) => self.record(&name),
                Value::Undefined => Ok(Value::Undefined),
                _ => Err(Stop::Thrown),
            },
            Expression::Chain(start, links) => self.chain(start, links),
            Expression::Unary(operator, operand) => unary(*operator, self.evaluate(operand)?),
            Expression::Binary(operator, operands) => {
                let [left, right] = &**operands;
                binary(*operator, self.evaluate(left)?, || self.evaluate(right))
            }
            Expression::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                self.evaluate(if self.evaluate(condition)?.is_truthy() { then } else { otherwise })
            }
        }
    }

    fn chain<'a>(&'a self, start: &'a Expression, links: &'a [Link]) -> Outcome<'a> {
        let mut value = self.evaluate(start)?;
        for link in links {
            if link.optional && value.is_nullish() {
                return Ok(Value::Undefined);
            }
            value = self.access(value, &link.access)?;
        }
        Ok(value)
    }

    fn access<'a>(&'a self, value: Value<'a>, access: &'a Access) -> Outcome<'a> {
        let text_of = |argument| self.evaluate(argument)?.into_text();
        let position = |found: Option<usize>| Value::Number(found.map_or(-1.0, |at| at as f64));
        Ok(match (value, access) {
            (value, Access::Property(key)) => {
                value.property(&text_of(key)?)?.unwrap_or(Value::Undefined)
            }
            (Value::String(text), access) => match access {
                Access::StartsWith(part) => Value::Bool(text.starts_with(&*text_of(part)?)),
                Access::EndsWith(part) => Value::Bool(text.ends_with(&*text_of(part)?)),
                Access::Includes(part) => Value::Bool(text.contains(&*text_of(part)?)),
                Access::IndexOf(part) => position(
                    text.find(&*text_of(part)?).map(|at| text[..at].encode_utf16().count()),
                ),
                Access::Match { regex, global } => find(regex, *global, &text),
                Access::ToUpperCase => Value::String(text.to_uppercase().into()),
                Access::ToLowerCase => Value::String(text.to_lowercase().into()),
                _ => Value::String(text.trim_matches(is_space).to_owned().into()),
            },
            (array, Access::IndexOf(wanted)) => {
                let (items, wanted) = (array.into_items()?, self.evaluate(wanted)?);
                position(items.iter().position(|item| item.is_same(&wanted)))
            }
            (array, Access::Includes(wanted)) => {
                let (items, wanted) = (array.into_items()?, self.evaluate(wanted)?);
                let is_nan = |value: &Value<'_>| matches!(value, Value::Number(n) if n.is_nan());
                let is_wanted = |item| wanted.is_same(item) || is_nan(item) && is_nan(&wanted);
                Value::Bool(items.iter().any(is_wanted))
            }
            _ => return Err(Stop::Thrown),
        })
    }
}

/// `text.match(regex)`: the match and its groups, or with `global` every match.
fn find<'a>(regex: &Regex, global: bool, text: &str) -> Value<'a> {
    let spans: Vec<_> = if global {
        regex.find_iter(text).map(|found| Some(found.span())).collect()
    } else {
        regex.captures_iter(text).next().map(|found| found.iter().collect()).unwrap_or_default()
    };
    if spans.is_empty() {
        return Value::Null;
    }
    Value::List(spans.into_iter().map(|span| Value::captured(text, span)).collect())
}

fn unary(operator: Unary, operand: Value<'_>) -> Outcome<'_> {
    Ok(match operator {
        Unary::Not => Value::Bool(!operand.is_truthy()),
        Unary::Negate => Value::Number(-operand.into_number()?),
        Unary::Plus => Value::Number(operand.into_number()?),
        Unary::TypeOf => Value::String(operand.type_name().into()),
    })
}

fn binary<'a>(
    operator: Binary,
    left: Value<'a>,
    right: impl FnOnce() -> Outcome<'a>,
) -> Outcome<'a> {
    Ok(match operator {
        Binary::Coalesce if !left.is_nullish() => left,
        Binary::Or if left.is_truthy() => left,
        Binary::And if !left.is_truthy() => left,
        Binary::Coalesce | Binary::Or | Binary::And => right()?,
        Binary::Same => Value::Bool(left.is_same(&right()?)),
        Binary::NotSame => Value::Bool(!left.is_same(&right()?)),
        Binary::Equal => Value::Bool(left.equals(right()?)?),
        Binary::NotEqual => Value::Bool(!left.equals(right()?)?),
        Binary::Less => ordered(left, right()?, Ordering::is_lt)?,
        Binary::LessOrEqual => ordered(left, right()?, Ordering::is_le)?,
        Binary::Greater => ordered(left, right()?, Ordering::is_gt)?,
        Binary::GreaterOrEqual => ordered(left, right()?, Ordering::is_ge)?,
        Binary::In => Value::Bool(right()?.has(&left.into_text()?)?),
        Binary::Add => match (left.into_primitive()?, right()?.into_primitive()?) {
            (a @ Value::String(_), b) | (a, b @ Value::String(_)) => {
                Value::String(a.into_text()? + b.into_text()?)
            }
            (a, b) => arithmetic(a, b, |a, b| a + b)?,
        },
        Binary::Subtract => arithmetic(left, right()?, |a, b| a - b)?,
        Binary::Multiply => arithmetic(left, right()?, |a, b| a * b)?,
        Binary::Divide => arithmetic(left, right()?, |a, b| a / b)?,
        Binary::Remainder => arithmetic(left, right()?, |a, b| a % b)?,
    })
}

fn ordered<'a>(left: Value<'a>, right: Value<'a>, wanted: fn(Ordering) -> bool) -> Outcome<'a> {
    Ok(Value::Bool(left.compare(right)?.is_some_and(wanted)))
}

fn arithmetic<'a>(left: Value<'a>, right: Value<'a>, work: fn(f64, f64) -> f64) -> Outcome<'a> {
    Ok(Value::Number(work(left.into_number()?, right.into_number()?)))
}
