inline std::string show_layout(torch::headeronly::Layout layout) {
  using torch::headeronly::Layout;
  return layout == Layout::Strided  ? "Strided"
      : layout == Layout::Sparse    ? "Sparse"
      : layout == Layout::SparseCsr ? "SparseCsr"
      : layout == Layout::SparseCsc ? "SparseCsc"
      : layout == Layout::SparseBsr ? "SparseBsr"
      : layout == Layout::SparseBsc ? "SparseBsc"
      : layout == Layout::Mkldnn    ? "Mkldnn"
                                    : "Jagged";
}
