if (parent !== window) {
  const outer = parent.document;
  const follow = () => {
    const isDark = outer.documentElement.classList.contains("dark");
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  };
  follow();
  new MutationObserver(follow).observe(outer.documentElement, { attributes: true });
  // Airflow's frame may not leave for another of its pages, nor download before Airflow 3.4.
  addEventListener("click", (event) => {
    const link = event.target.closest("a[data-outer]");
    if (link) {
      event.preventDefault();
      Object.assign(outer.createElement("a"), { href: link.href }).click();
    }
  });
}
