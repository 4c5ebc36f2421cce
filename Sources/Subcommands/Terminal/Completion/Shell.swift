/// A shell that can complete commands.
///
/// Its script holds no list of commands. It hands the line to `PROGRAM complete -- LINE`, which prints `words`, `files`
/// or `folders`, then the part of the word that is being completed, and then each word with a tab and its meaning.
package enum Shell: String, CaseIterable, Sendable {
    case bash, zsh, fish

    package static let request: String = "complete"

    package func script(for program: String) -> DisplayText {
        switch self {
        case .bash:
            #"""
            # shellcheck shell=bash
            _\#(program)() {
                local -a reply
                local word line=${COMP_LINE:0:COMP_POINT}
                mapfile -t reply < <("${1/#\~/$HOME}" \#(Self.request) -- "$line" 2>/dev/null)
                COMPREPLY=()
                case ${reply[0]-} in
                    files) compopt -o default 2>/dev/null ;;
                    folders) compopt -o dirnames 2>/dev/null ;;
                esac
                # bash replaces only what follows the last @ or : in a word.
                local kept=${reply[1]-}
                kept=${kept%"${2-}"}
                [[ $kept != "${reply[1]-}" || $line == *[@:] ]] || kept=
                for word in "${reply[@]:2}"; do
                    word=${word%%$'\t'*}
                    COMPREPLY+=("${word#"$kept"}")
                done
                return 0
            }
            complete -F _\#(program) \#(program)
            """#
        case .zsh:
            #"""
            #compdef \#(program)
            _\#(program)() {
                local -a answer candidates
                answer=("${(@f)$(${~words[1]} \#(Self.request) -- "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)}")
                [[ $PREFIX == --*=* ]] && compset -P 1 '*='
                case $answer[1] in
                    files) _files ;;
                    folders) _files -/ ;;
                    words)
                        candidates=("${(@)answer[3,-1]/$'\t'/:}")
                        _describe \#(program) candidates ;;
                esac
            }
            if [[ $funcstack[1] == _\#(program) ]]; then _\#(program) "$@"; else compdef _\#(program) \#(program); fi
            """#
        case .fish:
            #"""
            function __\#(program)_complete
                set -l line (commandline --current-process --cut-at-cursor | string collect)
                set -l answer (\#(program) \#(Self.request) -- "$line" 2>/dev/null)
                set -l option (commandline --current-token --cut-at-cursor | string match --regex -- '^--[^=]*=')
                switch "$answer[1]"
                    case files
                        __fish_complete_path "$answer[2]"
                    case folders
                        __fish_complete_directories "$answer[2]"
                    case words
                        string join \n -- $answer[3..-1]
                end | string replace --regex -- '^' "$option"
            end
            complete --command \#(program) --no-files --keep-order --arguments '(__\#(program)_complete)'
            """#
        }
    }
}

extension String {
    /// The words as a shell would cut and unquote them. The last is empty if a space ends the line, and its quote
    /// may be open. Nothing is expanded.
    package var shellWords: [String] {
        var words: [String] = []
        var word: String?
        var quote: Character?
        var rest: Substring = self[...]
        while let character = rest.popFirst() {
            if character == quote {
                quote = nil
            } else if quote == nil, character == "'" || character == "\"" {
                quote = character
                word = word ?? ""
            } else if quote == nil, character.isWhitespace {
                if let finished = word.take() { words.append(finished) }
            } else {
                let isEscape = character == "\\" && quote != "'"
                let literal = isEscape ? rest.popFirst() ?? character : character
                word = (word ?? "") + String(literal)
            }
        }
        return words + [word ?? ""]
    }
}
