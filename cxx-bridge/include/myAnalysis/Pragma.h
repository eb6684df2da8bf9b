//===- myAnalysis/Pragma.h --------------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// #pragma xTool in clang. It is a header because LLVM's libraries cannot depend
// on clang's: the plugin and a patched clang each include it once. It is
// C++14, as clang 14 is.
//
//===----------------------------------------------------------------------===//

#ifndef MYANALYSIS_PRAGMA_H
#define MYANALYSIS_PRAGMA_H

#include "myAnalysis/Directives.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/Pragma.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/StringExtras.h"

namespace myanalysis {

/// Puts "if (__builtin_annotation(0, MARKER) && 0) {} else" before the next
/// statement.
class PragmaHandler : public clang::PragmaHandler {
public:
  PragmaHandler() : clang::PragmaHandler("xTool") {}

  /// No pass of ours would act on a marker.
  static bool &hasLegacyPipeline() {
    static bool Has = false;
    return Has;
  }

  void HandlePragma(clang::Preprocessor &PP, clang::PragmaIntroducer Introducer,
                    clang::Token &Name) override {
    // Only arguments are expanded: a macro named "factor" breaks nothing.
    TokenList Tokens;
    std::vector<std::string> Texts;
    for (bool InArguments = false;;) {
      clang::Token &Next = Tokens.emplace_back();
      InArguments ? PP.Lex(Next) : PP.LexUnexpandedToken(Next);
      if (Next.is(clang::tok::eod))
        break;
      InArguments |= Next.is(clang::tok::l_paren);
      Texts.push_back(PP.getSpelling(Next));
    }
    clang::SourceLocation At = Introducer.Loc;
    clang::PresumedLoc Place = PP.getSourceManager().getPresumedLoc(At);
    bool IsLine = Introducer.Kind == clang::PIK_HashPragma;
    std::string Expanded = "xTool " + llvm::join(Texts, " ");
    if (PP.isPreprocessedOutput())
      return print(PP, At, "#pragma " + Expanded);

    PragmaReading Read = readPragma(Texts, Place.getFilename(), Place.getLine(),
                                    Place.getColumn());
    if (!Read.Mistake.empty()) {
      clang::SourceLocation Fault = Tokens[Read.Token].getLocation();
      clang::DiagnosticBuilder Error = error(PP, Fault, Read.Mistake);
      if (!Read.Replacement.empty())
        Error << clang::FixItHint::CreateReplacement(Fault, Read.Replacement);
    } else if (hasLegacyPipeline()) {
      PP.Diag(At, PP.getDiagnostics().getCustomDiagID(
                      clang::DiagnosticsEngine::Warning,
                      "'#pragma xTool' needs the new pass manager"));
    } else if (IsLine && mayEndFile(PP, Name.getLocation())) {
      // Looking ahead could destroy the file's lexer, which is our caller. It
      // is not the caller of a _Pragma.
      enter(PP, lex(PP, At, "_Pragma ( @ )", Expanded), /*Expands=*/true);
    } else {
      silence(PP, Name.getLocation(), Tokens.back().getLocation());
      mark(PP, At, Name.getLocation(), Texts[0], Read);
    }
  }

private:
  using TokenList = llvm::SmallVector<clang::Token, 16>;

  static clang::DiagnosticBuilder error(clang::Preprocessor &PP,
                                        clang::SourceLocation At,
                                        const std::string &Message) {
    return PP.Diag(At, PP.getDiagnostics().getCustomDiagID(
                           clang::DiagnosticsEngine::Error,
                           "in '#pragma xTool': %0"))
           << Message;
  }

  /// Text is words and signs with a space between each, and @ for the string.
  static TokenList lex(clang::Preprocessor &PP, clang::SourceLocation At,
                       llvm::StringRef Text, llvm::StringRef String) {
    using namespace clang::tok;
    TokenList Tokens;
    for (llvm::StringRef Word : llvm::split(Text, ' ')) {
      clang::Token &Token = Tokens.emplace_back();
      Token.startToken();
      Token.setLocation(At);
      if (Word == "@" || Word == "0") {
        Token.setKind(Word == "0" ? numeric_constant : string_literal);
        PP.CreateString(Word == "0" ? "0" : quoted(String), Token, At, At);
      } else if (llvm::isAlpha(Word[0]) || Word[0] == '_') {
        Token.setIdentifierInfo(PP.getIdentifierInfo(Word));
        Token.setKind(Token.getIdentifierInfo()->getTokenID());
      } else {
        for (TokenKind Sign :
             {l_paren, r_paren, l_brace, r_brace, comma, exclaim, ampamp})
          if (Word == getPunctuatorSpelling(Sign))
            Token.setKind(Sign);
        Token.setLength(Word.size());
      }
    }
    return Tokens;
  }

  static std::string quoted(llvm::StringRef Text) {
    return '"' + clang::Lexer::Stringify(Text) + '"';
  }

  static void enter(clang::Preprocessor &PP, const TokenList &Tokens,
                    bool Expands) {
    auto Owned = std::make_unique<clang::Token[]>(Tokens.size());
    llvm::copy(Tokens, Owned.get());
    PP.EnterTokenStream(std::move(Owned), Tokens.size(), !Expands,
                        /*IsReinject=*/false);
  }

  /// Under -E. The printer copies unknown tokens, counts their line breaks, and
  /// puts the line number right before the next one.
  static void print(clang::Preprocessor &PP, clang::SourceLocation At,
                    const std::string &Line) {
    TokenList Tokens;
    for (const std::string &Text : {{"\n"}, Line + "\n", std::string(" ")}) {
      clang::Token &Token = Tokens.emplace_back();
      Token.startToken();
      Token.setKind(clang::tok::unknown);
      Token.setFlag(clang::Token::StartOfLine);
      PP.CreateString(Text, Token, At, At);
    }
    enter(PP, Tokens, /*Expands=*/false);
  }

  /// False if a statement is sure to end after this place, in the same file.
  static bool mayEndFile(clang::Preprocessor &PP, clang::SourceLocation At) {
    using namespace clang::tok;
    for (bool AfterHash = false;;) {
      auto Next = clang::Lexer::findNextToken(At, PP.getSourceManager(),
                                              PP.getLangOpts());
      if (!Next || Next->is(eof) ||
          (AfterHash && Next->is(raw_identifier) &&
           Next->getRawIdentifier() != "pragma" &&
           Next->getRawIdentifier() != "line"))
        return true;
      if (Next->isOneOf(semi, r_brace))
        return false;
      AfterHash = Next->is(hash);
      At = Next->getLocation();
    }
  }

  static void silence(clang::Preprocessor &PP, clang::SourceLocation From,
                      clang::SourceLocation To) {
    clang::DiagnosticsEngine &Diagnostics = PP.getDiagnostics();
    Diagnostics.pushMappings(From);
    for (const char *Group : {"dangling-else", "constant-logical-operand",
                              "constant-evaluated", "misleading-indentation",
                              "unreachable-code-aggressive", "empty-body"})
      Diagnostics.setSeverityForGroup(clang::diag::Flavor::WarningOrError,
                                      Group, clang::diag::Severity::Ignored,
                                      From);
    Diagnostics.popMappings(To);
  }

  void mark(clang::Preprocessor &PP, clang::SourceLocation Pragma,
            clang::SourceLocation At, const std::string &Name,
            const PragmaReading &Read) {
    using namespace clang::tok;
    clang::Token Next;
    PP.Lex(Next);
    // If another of our lines follows, it has looked further.
    if (Next.isNot(kw_if) || Next.getLocation() != LatestMarker) {
      LoopFollows = Next.isOneOf(kw_for, kw_while, kw_do, l_square,
                                 annot_pragma_loop_hint, annot_pragma_openmp);
      BlockFollows = Next.isOneOf(l_brace, l_square);
    }
    TokenList Tokens;
    if ((Read.GoesBeforeLoop && LoopFollows) ||
        (Read.GoesBeforeBlock && BlockFollows)) {
      std::string AtRunTime = PP.getLangOpts().CPlusPlus
                                  ? "! __builtin_is_constant_evaluated ( ) && "
                                  : "";
      Tokens = lex(PP, At,
                   "if ( " + AtRunTime +
                       "__builtin_annotation ( 0 , @ ) && 0 ) { } else",
                   Read.Marker);
      LatestMarker = At;
      // A fused block is a loop to the lines above it.
      LoopFollows |= !Read.GoesBeforeLoop;
    } else {
      error(PP, Pragma,
            "'" + Name + "' must stand before " +
                (!Read.GoesBeforeLoop   ? "a '{ }' block"
                 : Read.GoesBeforeBlock ? "a loop or a '{ }' block"
                                        : "a loop"));
    }
    Tokens.push_back(Next);
    enter(PP, Tokens, /*Expands=*/false);
  }

  clang::SourceLocation LatestMarker;
  bool LoopFollows = false;
  bool BlockFollows = false;
};

/// Prepares a compilation for the pragma, and then takes no further part.
class PragmaSetup : public clang::PluginASTAction {
protected:
  ActionType getActionType() override { return AddBeforeMainAction; }

  std::unique_ptr<clang::ASTConsumer>
  CreateASTConsumer(clang::CompilerInstance &, llvm::StringRef) override {
    return nullptr;
  }

  bool ParseArgs(const clang::CompilerInstance &Given,
                 const std::vector<std::string> &) override {
    auto &CI = const_cast<clang::CompilerInstance &>(Given);
    clang::CodeGenOptions &Options = CI.getCodeGenOpts();
    // A refusal gives the lines of two accesses. Keeping lines costs memory,
    // and must begin before any pragma is seen.
    clang::SourceManager &Sources = CI.getSourceManager();
    auto Text = Sources.getBufferDataOrNone(Sources.getMainFileID());
    using Kind = decltype(Options.getDebugInfo());
    if (Text && Text->contains("xTool") &&
        Options.getDebugInfo() == Kind::NoDebugInfo)
      Options.setDebugInfo(Kind::LocTrackingOnly);
#if LLVM_VERSION_MAJOR < 15
    PragmaHandler::hasLegacyPipeline() = Options.LegacyPassManager;
#endif
    addPasses(Options);
    return false;
  }

  virtual void addPasses(clang::CodeGenOptions &) {}
};

template <typename Setup = PragmaSetup> struct PragmaRegistration {
  clang::PragmaHandlerRegistry::Add<PragmaHandler> Handler{
      "xTool", "Loop transformations that are proved first"};
  clang::FrontendPluginRegistry::Add<Setup> Action{
      "xTool", "Prepares for #pragma xTool"};
};

} // namespace myanalysis

#endif
