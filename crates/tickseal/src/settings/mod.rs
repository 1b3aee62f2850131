//! The variables and the file that stand in for flags.
//!
//! Each is checked where it is found, so that a mistake is named in its place. Then it is turned
//! into its flag, and clap reads one whole command line.

mod file;
mod hints;
mod mistakes;
pub(crate) mod reference;
mod secrets;
pub(crate) mod show;
mod white_space;

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use tickseal_server::Config;

use self::file::ConfigFile;
pub(crate) use self::mistakes::explain;
pub(crate) use self::white_space::trim_arguments;

const PREFIX: &str = "TICKSEAL_";
const CONFIG: &str = "config";
const DATA_DIR: &str = "data-dir";
/// What commands other than `serve` take from variables and the file too.
const SHARED: [&str; 4] = [CONFIG, DATA_DIR, "database-url", "database-url-file"];

#[derive(clap::Args)]
#[command(after_help = "Every flag is also a variable, such as TICKSEAL_HTTP_PORT, and a key in \
                        the file given by --config, such as http-port.")]
pub(crate) struct ServeArgs {
    /// A TOML file of settings. Flags and variables outrank it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) server: Config,
}

/// Where a setting was given, the strongest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Flag,
    Variable(String),
    File { path: PathBuf, line: usize },
}

/// A setting that was given.
#[derive(Clone)]
struct Setting {
    flag: Arg,
    values: Vec<OsString>,
    source: Source,
}

/// All the settings that a command was given.
#[derive(Clone, Default)]
pub(crate) struct Settings(Vec<Setting>);

/// Gives secrets their `-file` flags, and `--config` to every command that has `--data-dir`.
pub(crate) fn add_file_flags(command: Command) -> Command {
    let command = command.mut_subcommands(add_file_flags);
    let Some(is_global) = flag(&command, DATA_DIR).map(Arg::is_global_set) else { return command };
    let file_flags: Vec<_> = command.get_arguments().filter_map(secrets::file_flag).collect();
    let command = command.args(file_flags);
    if flag(&command, CONFIG).is_some() {
        return command;
    }
    let config = Arg::new(CONFIG).long(CONFIG).value_name("FILE").global(is_global);
    let config = config.value_parser(clap::value_parser!(PathBuf));
    command.arg(config.help("The server's file of settings, to find its data by"))
}

/// The command whose flags are the settings.
fn serve_command() -> Command {
    add_file_flags(<ServeArgs as clap::Args>::augment_args(Command::new("serve")))
}

/// Adds to `args` the flags that variables and the file stand in for. `given` is what `command`
/// makes of `args` alone.
pub(crate) fn complete(
    command: &Command,
    given: &ArgMatches,
    args: &mut Vec<OsString>,
) -> Result<Settings> {
    let (mut command, mut given, mut end_of_names) = (command, given, 1);
    while flag(command, CONFIG).is_none() {
        let next = given.subcommand().and_then(|(name, given)| {
            let place = args.iter().skip(end_of_names).position(|arg| arg == name)?;
            Some((command.find_subcommand(name)?, given, end_of_names + place + 1))
        });
        let Some(next) = next else { return Ok(Settings::default()) };
        (command, given, end_of_names) = next;
    }
    let settings = Settings::gather(command, given)?;
    let mut flags = Vec::new();
    for setting in &settings.0 {
        flags.extend(setting.as_flags(command)?);
    }
    args.splice(end_of_names..end_of_names, flags);
    Ok(settings)
}

impl Settings {
    fn gather(command: &Command, given: &ArgMatches) -> Result<Self> {
        let serve = serve_command();
        let is_server = serve.get_arguments().all(|arg| flag(command, name(arg)).is_some());
        let path = flag(command, CONFIG).and_then(|config| from_flag_or_variable(config, given));
        let file = path.and_then(|path| path.values.into_iter().next());
        let file = file.map(|path| ConfigFile::read(path.into(), &serve)).transpose()?;

        let mut found = Vec::new();
        for arg in command.get_arguments() {
            let is_shared = SHARED.contains(&name(arg));
            if is_shared || is_server && flag(&serve, name(arg)).is_some() {
                let in_file = || file.as_ref()?.get(name(arg));
                found.extend(
                    from_flag_or_variable(arg, given).map(Ok).or_else(in_file).transpose()?,
                );
            }
        }
        let found = secrets::drop_outranked(found)?;
        for setting in found.iter().filter(|setting| setting.source != Source::Flag) {
            setting.check()?;
        }
        found.iter().try_for_each(secrets::refuse_placeholder)?;
        Ok(Self(found))
    }

    fn get(&self, flag: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| name(&setting.flag) == flag)
    }

    /// What is probably a mistake, but stops nothing.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(file::unfilled).chain(unknown_variables())
    }

    /// The files that settings name. Many hold secrets.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.0.iter().filter(|setting| value_name(&setting.flag).starts_with("FILE"));
        files.flat_map(|setting| setting.values.iter().map(PathBuf::from))
    }

    /// Those of them that are read only at the start: `--config`, and the files of secrets.
    pub(crate) fn files_read_once(&self) -> impl Iterator<Item = PathBuf> {
        let is_read_once = |flag| name(flag) == CONFIG || secrets::secret_of(flag).is_some();
        let files = self.0.iter().filter(move |setting| is_read_once(&setting.flag));
        files.flat_map(|setting| setting.values.iter().map(PathBuf::from))
    }
}

/// A warning for each variable that looks like a setting and is none. They are no errors, since
/// Kubernetes sets `TICKSEAL_PORT` and others for a service of that name.
fn unknown_variables() -> Vec<String> {
    let serve = serve_command();
    let warning = |(unknown, _): (OsString, OsString)| {
        let unknown = unknown.into_string().ok()?;
        let rest = unknown.to_uppercase().strip_prefix(PREFIX)?.to_owned();
        if serve.get_arguments().any(|arg| variable(arg) == unknown) {
            return None;
        }
        let hint = mistakes::similar(&rest, &serve).map(variable);
        Some(format!("the variable {unknown:?} is no setting, and is ignored: {}", advice(hint)))
    };
    std::env::vars_os().filter_map(warning).collect()
}

fn advice(likely: Option<String>) -> String {
    match likely {
        Some(likely) => format!("did you mean {likely}?"),
        None => "`tickseal serve --help` lists them".to_owned(),
    }
}

/// What the command line gives for a flag, or else its variable.
fn from_flag_or_variable(flag: &Arg, given: &ArgMatches) -> Option<Setting> {
    let id = flag.get_id().as_str();
    let (values, source) = if given.value_source(id) == Some(ValueSource::CommandLine) {
        (given.get_raw(id)?.map(OsString::from).collect(), Source::Flag)
    } else {
        let variable = variable(flag);
        (white_space::values(flag, std::env::var_os(&variable)?), Source::Variable(variable))
    };
    Some(Setting { flag: flag.clone(), values, source })
}

impl Setting {
    fn place(&self) -> String {
        match &self.source {
            Source::Flag => format!("--{}", name(&self.flag)),
            Source::Variable(variable) => variable.clone(),
            file @ Source::File { .. } => format!("{file}: {}", name(&self.flag)),
        }
    }

    fn check(&self) -> Result<()> {
        let checked = if is_switch(&self.flag) {
            self.is_on().map(drop)
        } else {
            self.values.iter().try_for_each(|value| mistakes::check(&self.flag, value))
        };
        checked.with_context(|| self.place())
    }

    fn is_on(&self) -> Result<bool> {
        let value = self.values.first().cloned().unwrap_or_default();
        let parsed = BoolishValueParser::new().parse_ref(&Command::default(), None, &value);
        parsed.map_err(|_| anyhow!("invalid value {value:?}: expected true or false"))
    }

    /// What the command line lacks for this setting.
    fn as_flags(&self, command: &Command) -> Result<Vec<OsString>> {
        if let Some(secret) = secrets::secret_of(&self.flag).and_then(|name| flag(command, name)) {
            let values = secrets::read(secret, &self.values).with_context(|| self.place())?;
            return Ok(values.iter().map(|value| with_value(secret, value.as_ref())).collect());
        }
        Ok(if self.source == Source::Flag {
            Vec::new()
        } else if is_switch(&self.flag) {
            Vec::from_iter(self.is_on()?.then(|| format!("--{}", name(&self.flag)).into()))
        } else {
            self.values.iter().map(|value| with_value(&self.flag, value)).collect()
        })
    }
}

impl Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => write!(out, "the command line"),
            Self::Variable(variable) => write!(out, "{variable}"),
            Self::File { path, line } => write!(out, "{}: line {line}", path.display()),
        }
    }
}

fn flag<'a>(command: &'a Command, long: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| arg.get_long() == Some(long))
}

fn name(flag: &Arg) -> &str {
    flag.get_long().unwrap_or_default()
}

fn variable(flag: &Arg) -> String {
    format!("{PREFIX}{}", name(flag).to_uppercase().replace('-', "_"))
}

fn value_name(flag: &Arg) -> &str {
    flag.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}

fn is_switch(flag: &Arg) -> bool {
    !flag.get_action().takes_values()
}

fn is_list(flag: &Arg) -> bool {
    matches!(flag.get_action(), clap::ArgAction::Append)
}

fn with_value(flag: &Arg, value: &std::ffi::OsStr) -> OsString {
    let mut word = OsString::from(format!("--{}=", name(flag)));
    word.push(value);
    word
}
