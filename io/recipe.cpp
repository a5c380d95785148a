#include <weir/io/recipe.hpp>

namespace weir {

Recipe Recipe::of(const ReadOptions& read, double half_life) {
  return {read.unweighted,  read.named_vertices, read.dates,
          read.categorical, half_life,           read.missing};
}

ReadOptions Recipe::read_options() const {
  return {.unweighted = unweighted,
          .named_vertices = named_vertices,
          .dates = dates,
          .categorical = categorical,
          .missing = missing};
}

Recipe Recipe::from_fields(const Fields& fields) {
  const Snapshot saved{.parameters = fields};
  Recipe recipe{.unweighted = fields.contains("unweighted")};
  if (fields.contains("named vertices"))
    recipe.named_vertices = saved.parameter("named vertices") != 0;
  if (fields.contains("dates")) recipe.dates = saved.choice<DateOrder>("dates");
  if (fields.contains("categorical"))
    recipe.categorical = saved.parameter<std::vector<std::string>>("categorical");
  if (fields.contains("missing"))
    recipe.missing = saved.parameter<std::vector<std::string>>("missing");
  if (fields.contains("half life")) recipe.half_life = saved.parameter<double>("half life");
  Snapshot::expect(recipe.half_life >= 0 && recipe.half_life < 1e9, "half life");
  return recipe;
}

Recipe::Fields Recipe::fields() const {
  Fields fields;
  if (unweighted) fields["unweighted"] = std::uint64_t{1};
  if (named_vertices) fields["named vertices"] = std::uint64_t{*named_vertices};
  if (dates != DateOrder::unknown) fields["dates"] = std::string{name_of(dates)};
  if (!categorical.empty()) fields["categorical"] = categorical;
  if (missing) fields["missing"] = *missing;
  if (half_life > 0) fields["half life"] = half_life;
  return fields;
}

}  // namespace weir
