//! A rule, once it has been parsed.

use regex_automata::meta::Regex;

pub(super) enum Expression {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Self>),
    Variable(Variable),
    /// `_(name)`
    Record(Box<Self>),
    /// Properties and method calls, one after the other. A `?.` can cut it short.
    Chain(Box<Self>, Vec<Link>),
    Unary(Unary, Box<Self>),
    Binary(Binary, Box<[Self; 2]>),
    /// `a ? b : c`
    Choice(Box<[Self; 3]>),
}

#[derive(PartialEq, Eq)]
pub(super) enum Variable {
    User,
    Data,
    OldData,
    Now,
    Action,
    Name,
    /// A `$variable`, by the name of its group in the rule's pattern.
    Path(String),
}

pub(super) struct Link {
    /// Written with `?.`
    pub(super) optional: bool,
    pub(super) access: Access,
}

pub(super) enum Access {
    Property(Expression),
    StartsWith(Expression),
    EndsWith(Expression),
    Includes(Expression),
    IndexOf(Expression),
    Match { regex: Regex, global: bool },
    ToUpperCase,
    ToLowerCase,
    Trim,
}

#[derive(Clone, Copy)]
pub(super) enum Unary {
    Not,
    Negate,
    Plus,
    TypeOf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binary {
    Coalesce,
    Or,
    And,
    Same,
    NotSame,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}
