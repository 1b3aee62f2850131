//! Parses a rule. Whatever it accepts means what it means in JavaScript, and the rest is refused.

use regex_automata::meta::Regex;

use super::Right;
use super::expression::{Access, Binary, Expression, Link, Unary, Variable};
use super::value::parse_number;
use crate::javascript::{is_space, take_char, translate_regex, unescape};
use crate::limits::{MAX_RULE_NESTING, MAX_RULE_OPERANDS};
use crate::wire::{EventAction, PresenceAction, RecordAction, RpcAction};

/// The operators with their precedence. Each comes before the shorter ones that it starts with.
const OPERATORS: [(&str, Binary, u8); 17] = [
    ("??", Binary::Coalesce, 0),
    ("||", Binary::Or, 1),
    ("&&", Binary::And, 2),
    ("===", Binary::Same, 3),
    ("!==", Binary::NotSame, 3),
    ("==", Binary::Equal, 3),
    ("!=", Binary::NotEqual, 3),
    ("<=", Binary::LessOrEqual, 4),
    (">=", Binary::GreaterOrEqual, 4),
    ("<", Binary::Less, 4),
    (">", Binary::Greater, 4),
    ("in", Binary::In, 4),
    ("+", Binary::Add, 5),
    ("-", Binary::Subtract, 5),
    ("*", Binary::Multiply, 6),
    ("/", Binary::Divide, 6),
    ("%", Binary::Remainder, 6),
];

/// Where a rule stands, which decides the variables that it has.
pub(super) struct Context<'a> {
    pub(super) section: &'a str,
    pub(super) right: Right,
    /// The variables of its pattern, each with its `$`.
    pub(super) variables: &'a [String],
}

pub(super) fn group_name(variable: usize) -> String {
    format!("variable{variable}")
}

type Parsed<T = Expression> = Result<T, String>;

pub(super) fn parse(text: &str, context: &Context<'_>) -> Parsed {
    // YAML also spells its booleans `True` and `TRUE`.
    if let Ok(constant) = text.to_ascii_lowercase().parse() {
        return Ok(Expression::Bool(constant));
    }
    let mut parser = Parser { rest: text, context, operands: 0, nesting: 0 };
    let expression = parser.expression()?;
    parser.eat(";");
    if parser.peek().is_empty() { Ok(expression) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    rest: &'a str,
    context: &'a Context<'a>,
    operands: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Parsed {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.expect(":")?;
            Ok(Expression::Choice(Box::new([condition, then, parser.expression()?])))
        })
    }

    fn binary(&mut self, lowest: u8) -> Parsed {
        let mut left = self.unary()?;
        while let Some(&(sign, operator, precedence)) = OPERATORS.iter().find(|op| self.sees(op.0))
            && precedence >= lowest
        {
            self.eat(sign);
            let mut operands = [left, self.binary(precedence + 1)?];
            self.number_action(&mut operands)?;
            left = Expression::Binary(operator, Box::new(operands));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let signs = [
            ("!", Unary::Not),
            ("-", Unary::Negate),
            ("+", Unary::Plus),
            ("typeof", Unary::TypeOf),
        ];
        match signs.into_iter().find(|(sign, _)| self.eat(sign)) {
            Some((_, operator)) => {
                Ok(Expression::Unary(operator, self.nested(Self::unary)?.into()))
            }
            None => self.chain(),
        }
    }

    fn chain(&mut self) -> Parsed {
        let (start, mut links) = (self.operand()?, Vec::new());
        loop {
            let optional = self.eat("?.");
            let access = if self.eat("[") {
                Access::Property(self.enclosed("]")?)
            } else if optional || self.eat(".") {
                self.member()?
            } else {
                break;
            };
            links.push(Link { optional, access });
        }
        // Any other is undefined, and a rule such as `user.name !== 'banned'` would allow everyone.
        if let (Expression::Variable(Variable::User), Some(link)) = (&start, links.first())
            && let Access::Property(Expression::String(field)) = &link.access
            && !["id", "isAuthenticated", "data"].contains(&field.as_str())
        {
            return Err(format!("user has id, isAuthenticated and data, but no {field}"));
        }
        Ok(if links.is_empty() { start } else { Expression::Chain(start.into(), links) })
    }

    fn member(&mut self) -> Parsed<Access> {
        let name = self.word()?;
        if !self.eat("(") {
            return Ok(Access::Property(Expression::String(name.to_owned())));
        }
        let access = match name {
            "startsWith" => Access::StartsWith(self.expression()?),
            "endsWith" => Access::EndsWith(self.expression()?),
            "includes" => Access::Includes(self.expression()?),
            "indexOf" => Access::IndexOf(self.expression()?),
            "match" => self.regex()?,
            "toUpperCase" => Access::ToUpperCase,
            "toLowerCase" => Access::ToLowerCase,
            "trim" => Access::Trim,
            _ => return Err(format!("the function {name} is not supported")),
        };
        self.expect(")")?;
        Ok(access)
    }

    fn operand(&mut self) -> Parsed {
        self.operands += 1;
        if self.operands > MAX_RULE_OPERANDS {
            return Err(format!("it has more than {MAX_RULE_OPERANDS} operands"));
        }
        if self.eat("(") {
            return self.enclosed(")");
        }
        if self.eat("[") {
            let mut items = Vec::new();
            while !self.eat("]") {
                items.push(self.expression()?);
                if !self.sees("]") {
                    self.expect(",")?;
                }
            }
            return Ok(Expression::List(items));
        }
        match self.peek().chars().next() {
            Some('"' | '\'' | '`') => self.string().map(Expression::String),
            Some('0'..='9' | '.') => self.number(),
            _ => self.named(),
        }
    }

    fn named(&mut self) -> Parsed {
        use Right::{Delete, Publish, Read, Request, Subscribe, Write};
        let name = self.word()?;
        let variable = match (name, self.context.right) {
            ("true" | "false", _) => return Ok(Expression::Bool(name == "true")),
            ("null", _) => return Ok(Expression::Null),
            ("undefined", _) => return Ok(Expression::Undefined),
            ("NaN", _) => return Ok(Expression::Number(f64::NAN)),
            ("Infinity", _) => return Ok(Expression::Number(f64::INFINITY)),
            ("_", _) => {
                self.expect("(")?;
                return Ok(Expression::Record(self.enclosed(")")?.into()));
            }
            ("user", _) => Variable::User,
            ("now", _) => Variable::Now,
            ("action", _) => Variable::Action,
            ("name", _) => Variable::Name,
            ("data", Write | Publish | Subscribe | Request) => Variable::Data,
            ("oldData", Read | Write | Delete) => Variable::OldData,
            ("data" | "oldData", _) => return Err(format!("this kind of rule has no {name}")),
            _ => match self.context.variables.iter().rposition(|variable| variable == name) {
                Some(place) => Variable::Path(group_name(place)),
                None if name.starts_with('$') => return Err(format!("its pattern has no {name}")),
                None => return Err(format!("{name} is not known")),
            },
        };
        Ok(Expression::Variable(variable))
    }

    /// `action` is a number, though deepstream's documentation compares it with names.
    fn number_action(&self, operands: &mut [Expression; 2]) -> Parsed<()> {
        use Expression::Variable as Named;
        let ([Named(Variable::Action), other] | [other, Named(Variable::Action)]) = operands else {
            return Ok(());
        };
        let Expression::String(name) = other else { return Ok(()) };
        let spelling = |number| match self.context.section {
            "record" => format!("{:?}", RecordAction::try_from(number)),
            "event" => format!("{:?}", EventAction::try_from(number)),
            "rpc" => format!("{:?}", RpcAction::try_from(number)),
            _ => format!("{:?}", PresenceAction::try_from(number)),
        };
        let wanted = format!("Ok({})", name.replace('_', ""));
        let number = (1..100).find(|number| spelling(*number).eq_ignore_ascii_case(&wanted));
        *other = Expression::Number(number.ok_or(format!("there is no action {name:?}"))?.into());
        Ok(())
    }

    fn number(&mut self) -> Parsed {
        let mut previous = ' ';
        let is_end = |c: char| {
            let in_exponent =
                matches!((std::mem::replace(&mut previous, c), c), ('e' | 'E', '+' | '-'));
            !(c.is_ascii_alphanumeric() || c == '.' || in_exponent)
        };
        let (text, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        let (number, is_octal) =
            (parse_number(text), matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]));
        if number.is_nan() || is_octal {
            return Err(self.unexpected());
        }
        self.rest = rest;
        Ok(Expression::Number(number))
    }

    fn string(&mut self) -> Parsed<String> {
        let (quote, mut text) = (take_char(&mut self.rest), String::new());
        loop {
            match take_char(&mut self.rest).ok_or("a string is not closed")? {
                c if Some(c) == quote => return Ok(text),
                '\n' | '\r' => return Err("a string is not closed".into()),
                '$' if quote == Some('`') && self.rest.starts_with('{') => {
                    return Err("${…} is not supported; join strings with +".into());
                }
                '\\' => {
                    let c = take_char(&mut self.rest).filter(|c| !matches!(c, '\n' | '\r'));
                    text.push(unescape(c.ok_or("a string is not closed")?, &mut self.rest)?);
                }
                c => text.push(c),
            }
        }
    }

    /// The argument of `match`. It is fixed, so that no client can choose what gets compiled.
    fn regex(&mut self) -> Parsed<Access> {
        let (source, flags) = match self.peek().chars().next() {
            Some('/') => self.regex_literal()?,
            Some('"' | '\'' | '`') => (self.string()?, ""),
            _ => return Err("match takes a /regular expression/ that is written out".into()),
        };
        if let Some(flag) = flags.chars().find(|flag| !"gis".contains(*flag)) {
            return Err(format!("the flag {flag} is not supported"));
        }
        let translated = translate_regex(&source, flags.contains('s'))?;
        let case = if flags.contains('i') { "(?i)" } else { "" };
        let regex = Regex::new(&format!("{case}{translated}"))
            .map_err(|_| format!("/{source}/ is malformed or too large"))?;
        Ok(Access::Match { regex, global: flags.contains('g') })
    }

    fn regex_literal(&mut self) -> Parsed<(String, &'a str)> {
        let (mut escaped, mut in_class) = (false, false);
        let is_end = |c| {
            match (std::mem::take(&mut escaped), c) {
                (false, '/') => return !in_class,
                (false, '\\') => escaped = true,
                (false, '[' | ']') => in_class = c == '[',
                _ => {}
            }
            false
        };
        let parts = self.rest[1..].split_once(is_end).filter(|(source, _)| !source.is_empty());
        let (source, rest) = parts.ok_or("a regular expression is not closed")?;
        self.rest = rest.trim_start_matches(is_word);
        Ok((source.to_owned(), &rest[..rest.len() - self.rest.len()]))
    }

    fn word(&mut self) -> Parsed<&'a str> {
        let text = self.peek();
        let (word, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
        if word.is_empty() || word.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(self.unexpected());
        }
        self.rest = rest;
        Ok(word)
    }

    fn enclosed(&mut self, close: &str) -> Parsed {
        let inside = self.expression()?;
        self.expect(close)?;
        Ok(inside)
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.nesting += 1;
        if self.nesting > MAX_RULE_NESTING {
            return Err(format!("it nests more than {MAX_RULE_NESTING} deep"));
        }
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches(is_space);
        self.rest
    }

    /// Whether `sign` comes next, and is not the start of something longer.
    fn sees(&mut self, sign: &str) -> bool {
        self.peek().strip_prefix(sign).is_some_and(|after| match sign {
            "in" | "typeof" => !after.starts_with(is_word),
            "+" | "-" => !after.starts_with(sign),
            "?." => !after.starts_with(|c: char| c.is_ascii_digit()),
            _ => true,
        })
    }

    fn eat(&mut self, sign: &str) -> bool {
        let seen = self.sees(sign);
        if seen {
            self.rest = &self.rest[sign.len()..];
        }
        seen
    }

    fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign) {
            Ok(())
        } else {
            Err(format!("{}, where {sign} is due", self.unexpected()))
        }
    }

    fn unexpected(&mut self) -> String {
        match self.peek() {
            "" => "it ends too soon".to_owned(),
            rest => format!("{:?} is unexpected", rest.chars().take(20).collect::<String>()),
        }
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}
