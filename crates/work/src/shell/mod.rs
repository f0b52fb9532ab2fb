//! Classifies a shell command line without running it. What is not understood is never read-only.

mod arguments;
mod git;
mod lexer;
mod masking;
mod programs;
mod sed;
#[cfg(test)]
mod tests;
mod wrappers;

use serde::{Deserialize, Serialize};

pub use git::{Reach, reach};
use lexer::{Operator, Token, Word};
use masking::{Masking, Options};

/// How deeply substitutions and `bash -c` may nest.
const DEPTH_MAX: usize = 16;
/// How many times over a line may be read again as the scripts inside it.
const REREADS_MAX: usize = 4;

/// What a command line would do.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Analysis {
    pub impact: Impact,
    /// The exit code may not be that of the command that matters: a pipeline without pipefail, `|| true`,
    /// `a; b`, several lines without `set -e`, a trailing `&`.
    pub masked_exit: bool,
    /// The words of each simple command, unquoted, with env assignments and wrappers (sudo, env, time,
    /// timeout, nohup, xargs, `bash -c '...'`) peeled off. A substitution comes before the command it is in.
    pub commands: Vec<Vec<String>>,
}

/// The impact of a whole line is the greatest of its parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    /// Certainly writes nothing, or is a `leftoff` command, which records itself.
    ReadOnly,
    /// Runs under `leftoff check` or `leftoff effect run`.
    SelfRecorded,
    /// Ordinary editing or formatting.
    Edits,
    /// Anything else, or not understood.
    Runs,
    /// Deletes files.
    Removes,
    /// Has git throw work away.
    Discards,
}

/// Classifies a POSIX or bash command line.
pub fn analyze(command: &str) -> Analysis {
    let mut walk = Walk { commands: Vec::new(), budget_bytes: command.len().saturating_mul(1 + REREADS_MAX) };
    let Outcome { impact, masked_exit } = walk.script(command, Options::default(), 0);
    Analysis { impact, masked_exit, commands: walk.commands }
}

struct Outcome {
    impact: Impact,
    masked_exit: bool,
}

struct Walk {
    commands: Vec<Vec<String>>,
    budget_bytes: usize,
}

impl Walk {
    fn script(&mut self, script: &str, options: Options, depth: usize) -> Outcome {
        if depth > DEPTH_MAX || script.len() > self.budget_bytes {
            return Outcome { impact: Impact::Runs, masked_exit: true };
        }
        self.budget_bytes -= script.len();
        self.list(lexer::tokenize(script, depth), options, depth)
    }

    fn list(&mut self, tokens: Vec<Token>, options: Options, depth: usize) -> Outcome {
        let mut impact = Impact::ReadOnly;
        let mut masking = Masking::new(options);
        let mut words = Vec::new();
        for token in tokens.into_iter().chain([Token::Operator(Operator::Sequence)]) {
            match token {
                Token::Word(word) => words.push(word),
                Token::Output(target) => impact = impact.max(output_impact(&target)),
                Token::Unclear => impact = impact.max(Impact::Runs),
                Token::Substitution(tokens) => {
                    let inner = self.list(tokens, Options::default(), depth + 1).impact;
                    masking.mask_if(inner > Impact::ReadOnly);
                    impact = impact.max(inner);
                }
                Token::Operator(operator) => {
                    let command = skip_keywords(&words, &mut masking);
                    // `name()` defines a function, and a `)` that closes nothing ends a pattern of `case`.
                    let is_command = match operator {
                        Operator::Open => command.iter().all(|word| word.text == "time"),
                        Operator::Close => masking.is_in_subshell(),
                        _ => true,
                    };
                    impact = impact.max(if is_command {
                        self.command(command, &mut masking, depth)
                    } else {
                        Impact::Runs
                    });
                    masking.operator(operator);
                    words.clear();
                }
            }
        }
        Outcome { impact, masked_exit: masking.is_masked() }
    }

    fn command(&mut self, words: &[Word], masking: &mut Masking, depth: usize) -> Impact {
        let peeled = wrappers::peel(words);
        let texts: Vec<&str> = peeled.words.iter().map(|word| word.text.as_str()).collect();
        let Some((program, arguments)) = texts.split_first() else { return peeled.impact };
        masking.command(program, arguments);
        let has_unseen_arguments = peeled.adds_arguments || peeled.words.iter().any(|word| word.expands);
        if let Some((script, flags)) = wrappers::inline_script(program, arguments) {
            let inner = self.script(script, Options::default().with(flags), depth + 1);
            masking.mask_if(inner.masked_exit);
            // The outer shell or xargs may paste anything into the script.
            return inner.impact.max(peeled.impact).max(programs::reads_unless(has_unseen_arguments));
        }
        self.commands.push(texts.iter().map(|&text| text.to_owned()).collect());
        programs::impact(program, arguments, has_unseen_arguments).max(peeled.impact)
    }
}

/// Returns the simple command that follows any reserved words.
fn skip_keywords<'a>(mut words: &'a [Word], masking: &mut Masking) -> &'a [Word] {
    while let Some((first, rest)) = words.split_first().filter(|(first, _)| first.quoted_from.is_none()) {
        match first.text.as_str() {
            "!" | "if" | "elif" | "while" | "until" => masking.mask_if(true),
            "then" | "else" | "fi" | "do" | "done" | "esac" | "{" | "}" => {}
            "for" if rest.get(1).is_some_and(|word| word.text == "do") => return &rest[2..],
            "for" => {
                masking.repeat();
                return &[];
            }
            _ => break,
        }
        words = rest;
    }
    words
}

fn output_impact(target: &str) -> Impact {
    match target {
        "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/tty" | "/dev/fd/1" | "/dev/fd/2" => {
            Impact::ReadOnly
        }
        _ if target.starts_with("/dev/") => Impact::Runs,
        _ => Impact::Edits,
    }
}
