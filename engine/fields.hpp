#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <weir/engine/snapshot.hpp>

// An option is a member of a struct, and a row in that struct's table. The command line, Python's
// keywords, saved states and the checks all go by the table.
namespace weir {

using Seconds = std::chrono::duration<double>;

/// An option's value as a user gives it. A flag is "true" or "false".
using Setting = std::variant<std::string, std::vector<std::string>>;
using Settings = std::map<std::string, Setting>;

/// Values of options in the form that states keep.
using SavedValues = std::map<std::string, Snapshot::Value>;

/// One option, bound to its member.
struct Field {
  enum class Type : std::uint8_t { flag, count, size, real, duration, text, list, choice };

  /// What a state does with it.
  enum class Keeping : std::uint8_t {
    none,
    kept,    ///< A pass that goes on from the state takes it over.
    agreed,  ///< The same, and states merge only if they agree on it.
  };

  /// What it means to give several values.
  enum class Several : std::uint8_t {
    refused,   ///< But for a list, whose values commas may separate.
    joined,    ///< They stand for one text, with commas between them.
    repeated,  ///< The option is given again for each, since they may hold commas.
  };

  Field& range(double lowest, double highest = std::numeric_limits<double>::infinity());
  /// What stands for its value in a list of options, such as FILE.
  Field& shown_as(std::string word);
  /// A word for the largest count.
  Field& or_word(std::string word);
  /// `name_in_states` is needed only where it is not the name with blanks for underscores.
  Field& keep(std::string name_in_states = {});
  Field& must_agree(std::string name_in_states = {});
  /// It has no effect unless `holds`. `condition` completes "It has an effect only ...".
  Field& only_if(bool holds, std::string condition);
  Field& takes(Several meaning);
  /// It is saved with the others, but set by other means.
  Field& hide();

  /// Throws an OptionError.
  void assign(const Setting& setting) const;
  void check_range() const;

  /// Its value as a user would give it, or nothing if it is unset.
  [[nodiscard]] std::string shown() const;

  std::string name;
  std::string help;
  Type type = Type::text;
  std::function<std::optional<Snapshot::Value>()> get{};
  std::function<void(const Snapshot::Value&)> set{};
  /// For a choice: its words, and the value that each stands for.
  std::vector<std::pair<std::string, Snapshot::Value>> words{};
  double least = 0;
  double most = std::numeric_limits<double>::infinity();
  std::string placeholder{};
  Keeping keeping = Keeping::none;
  std::string saved_name{};
  std::string unmet_condition{};
  bool hidden = false;
  Several several = Several::refused;
};

/// A table of options. It must not outlive the members that it is bound to.
class Fields {
 public:
  /// For a bool, an integer, a double, Seconds, a string, a list of strings, an enumeration that
  /// has `choices`, or an optional one of those.
  template <typename Member>
  Field& add(std::string name, Member& member, std::string help) {
    Field& field = fields_.emplace_back(Field{std::move(name), std::move(help)});
    bind(field, member);
    return field;
  }

  /// A number of bytes.
  template <typename Member>
  Field& add_size(std::string name, Member& member, std::string help) {
    Field& field = add(std::move(name), member, std::move(help));
    field.type = Field::Type::size;
    return field;
  }

  /// A bool or a character that is chosen by a word.
  template <typename Member>
  Field& add_words(std::string name, Member& member,
                   const std::vector<std::pair<std::string, std::uint64_t>>& words,
                   std::string help) {
    Field& field = add(std::move(name), member, std::move(help));
    field.type = Field::Type::choice;
    field.words.assign(words.begin(), words.end());
    return field;
  }

  Fields& append(const Fields& more);

  [[nodiscard]] auto begin() const { return fields_.begin(); }
  [[nodiscard]] auto end() const { return fields_.end(); }
  [[nodiscard]] bool has(std::string_view name) const;

  /// Throws an OptionError for a name that is not in the table, or a bad value. Returns the
  /// names of the settings, but for flags that were so already.
  std::vector<std::string> assign(
      const Settings& settings) const;  // NOLINT(modernize-use-nodiscard)

  /// The names of the options that differ from the same table for default values.
  [[nodiscard]] std::vector<std::string> changed_from(const Fields& defaults) const;

  /// Throws an OptionError if one of the named options is out of range or has no effect.
  void check(const std::vector<std::string>& given) const;

  /// The options that are kept in that way, are set, and have an effect.
  [[nodiscard]] SavedValues save(Field::Keeping keeping) const;

  /// Sets each kept option that `saved` has, unless it is among the `given`.
  void load(const SavedValues& saved, const std::vector<std::string>& given = {}) const;
  void load(const Snapshot& saved, const std::vector<std::string>& given = {}) const;

 private:
  template <typename T>
  static Snapshot::Value to_value(const T& member) {
    if constexpr (std::is_enum_v<T>) {
      return std::string{name_of(member)};
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<std::uint64_t>(member);
    } else if constexpr (std::is_same_v<T, Seconds>) {
      return member.count();
    } else {
      return member;
    }
  }

  template <typename T>
  static T from_value(const Snapshot::Value& value) {
    if constexpr (std::is_enum_v<T>) {
      return parse_choice<T>(std::get<std::string>(value));
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(std::get<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, Seconds>) {
      return Seconds{std::get<double>(value)};
    } else {
      return std::get<T>(value);
    }
  }

  template <typename T>
  static void describe_type(Field& field) {
    if constexpr (std::is_enum_v<T>) {
      field.type = Field::Type::choice;
      for (const std::string_view word : choices(T{}))
        field.words.emplace_back(word, std::string{word});
    } else if constexpr (std::is_same_v<T, bool>) {
      field.type = Field::Type::flag;
    } else if constexpr (std::is_integral_v<T>) {
      field.type = Field::Type::count;
      field.most = static_cast<double>(std::numeric_limits<T>::max());
    } else if constexpr (std::is_same_v<T, double>) {
      field.type = Field::Type::real;
    } else if constexpr (std::is_same_v<T, Seconds>) {
      field.type = Field::Type::duration;
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      field.type = Field::Type::list;
    }
  }

  template <typename T>
  static void bind(Field& field, T& member) {
    describe_type<T>(field);
    field.get = [&member] { return std::optional{to_value(member)}; };
    field.set = [&member](const Snapshot::Value& value) { member = from_value<T>(value); };
  }

  template <typename T>
  static void bind(Field& field, std::optional<T>& member) {
    describe_type<T>(field);
    field.get = [&member] { return member ? std::optional{to_value(*member)} : std::nullopt; };
    field.set = [&member](const Snapshot::Value& value) { member = from_value<T>(value); };
  }

  std::deque<Field> fields_;
};

/// Throws an OptionError for a member that is out of range, or is set and has no effect. `Options`
/// has a function `fields` beside it.
template <typename Options>
void check_options(Options options) {
  Options defaults{};
  const Fields table = fields(options);
  table.check(table.changed_from(fields(defaults)));
}

/// Puts the options that must agree among the parameters, and the other kept ones among the facts.
template <typename Options>
void save_options(Options options, Snapshot& snapshot) {
  const Fields table = fields(options);
  snapshot.parameters.merge(table.save(Field::Keeping::agreed));
  snapshot.facts.merge(table.save(Field::Keeping::kept));
}

/// An option that the snapshot lacks has its default.
template <typename Options>
Options load_options(const Snapshot& snapshot) {
  Options saved{};
  fields(saved).load(snapshot);
  // Earlier releases also saved options that had no effect.
  Snapshot effective;
  save_options(saved, effective);
  Options options{};
  fields(options).load(effective);
  return options;
}

/// Throws an InputError that names the first option in which the snapshot must agree and does not.
template <typename Options>
void require_same_options(std::string_view kind, const Options& options, const Snapshot& other) {
  Snapshot own{.kind = std::string{kind}};
  Snapshot others{.kind = other.kind};
  save_options(options, own);
  if (other.kind == kind) save_options(load_options<Options>(other), others);
  // The first of them decides which others there are.
  for (const auto& [name, value] : own.parameters) others.parameters.try_emplace(name, value);
  own.require_match(others);
}

}  // namespace weir
