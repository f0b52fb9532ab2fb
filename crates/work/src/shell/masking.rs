//! Follows a list of commands to see whether its exit code could hide a failure.

use super::lexer::Operator;

/// The shell options that make a failure surface.
#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    errexit: bool,
    pipefail: bool,
}

impl Options {
    /// Applies the arguments of `set`, or a shell's own flags.
    pub(super) fn with(mut self, arguments: &[&str]) -> Self {
        let mut enables = true;
        for argument in arguments.iter().take_while(|&&argument| argument != "--") {
            if argument.starts_with(['-', '+']) && !argument.starts_with("--") {
                enables = argument.starts_with('-');
                if argument.contains('e') {
                    self.errexit = enables;
                }
            } else if *argument == "errexit" {
                self.errexit = enables;
            } else if *argument == "pipefail" {
                self.pipefail = enables;
            }
        }
        self
    }
}

#[derive(Default)]
pub(super) struct Masking {
    options: Options,
    outer_options: Vec<Options>,
    masked: bool,
    /// The operator since the last command, if any.
    joined_by: Option<Operator>,
    /// A command has run whose failure only the exit code would show.
    has_result: bool,
    /// `set -e` ignores a failure on the left of `&&`.
    has_and: bool,
}

impl Masking {
    pub(super) fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    pub(super) fn is_masked(&self) -> bool {
        self.masked
    }

    pub(super) fn is_in_subshell(&self) -> bool {
        !self.outer_options.is_empty()
    }

    pub(super) fn mask_if(&mut self, masks: bool) {
        self.masked |= masks;
    }

    /// A loop reports only its last round.
    pub(super) fn repeat(&mut self) {
        self.masked |= !self.options.errexit;
    }

    pub(super) fn command(&mut self, program: &str, arguments: &[&str]) {
        let joined_by = self.joined_by.take();
        self.masked |= match joined_by {
            Some(Operator::Sequence) => self.has_result && (self.has_and || !self.options.errexit),
            Some(Operator::Or) => !(program == "false" || (program == "exit" && arguments != ["0"])),
            _ => false,
        };
        self.has_and |= joined_by == Some(Operator::And) && self.has_result;
        self.has_result |= !matches!(program, "set" | "export");
        if program == "set" {
            self.options = self.options.with(arguments);
        }
    }

    pub(super) fn operator(&mut self, operator: Operator) {
        match operator {
            Operator::Open => self.outer_options.push(self.options),
            Operator::Close => {
                self.options = self.outer_options.pop().unwrap_or(self.options);
                self.joined_by = None;
            }
            // A line may break after `&&`, `||` or `|`.
            Operator::Sequence => self.joined_by = self.joined_by.or(Some(operator)),
            Operator::And | Operator::Or => self.joined_by = Some(operator),
            Operator::Pipe | Operator::Background => {
                self.masked |= operator == Operator::Background || !self.options.pipefail;
                self.joined_by = Some(operator);
            }
        }
    }
}
